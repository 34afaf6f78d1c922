package dev.flushpoint.cli.view;

import dev.flushpoint.results.Table;
import java.util.List;

/** One part of a report. A part whose title is empty continues the part before it. */
public sealed interface Section {
    String title();

    default boolean isEmpty() {
        return switch (this) {
            case Facts facts -> facts.facts.isEmpty();
            case Rows rows -> rows.table.rows().isEmpty();
            case Listing listing -> listing.lines.isEmpty();
            case Plot runs -> runs.plot.unit().isEmpty();
            case Chart _ -> false;
        };
    }

    record Facts(String title, List<Fact> facts) implements Section {
        public Facts {
            facts = Fact.stated(facts);
        }
    }

    record Rows(Table table) implements Section {
        Rows(String title, List<String> heading, List<List<String>> rows) {
            this(new Table(title, heading, rows));
        }

        @Override
        public String title() {
            return table.title();
        }
    }

    /** Lines that are shown as they are. */
    record Listing(String title, List<String> lines) implements Section {}

    record Plot(String title, RunPlot plot) implements Section {}

    /** @param key the meaning of each of the chart's marks that no earlier chart has explained */
    record Chart(String title, Timeline timeline, List<Fact> key) implements Section {}
}

package dev.flushpoint.results;

import dev.flushpoint.api.Collateral;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Rows of text under a heading, for a terminal or a page. */
public record Table(String title, List<String> heading, List<List<String>> rows) {
    /** The containers that were restarted and the pods that turned unready. It has no rows if nothing was hit. */
    public static Table of(@Nullable Collateral collateral) {
        List<List<String>> rows = new ArrayList<>();
        if (collateral != null) {
            add(rows, "Restarted", collateral.restarted(), collateral.moreRestarted());
            add(rows, "Turned unready", collateral.unready(), collateral.moreUnready());
        }
        return new Table("Collateral", List.of("During the fault", "Pod or agent", "Node"), rows);
    }

    private static void add(List<List<String>> rows, String what, List<Collateral.Affected> listed, int more) {
        listed.forEach(each -> rows.add(List.of(what, each.describe(), each.node())));
        if (more > 0) {
            rows.add(List.of(what, "%d more, not listed".formatted(more), "-"));
        }
    }
}

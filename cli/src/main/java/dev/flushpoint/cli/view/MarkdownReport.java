package dev.flushpoint.cli.view;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Text;
import dev.flushpoint.results.Table;
import java.util.List;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/** The report for a wiki or a ticket. Its charts are text. */
public final class MarkdownReport {

    private MarkdownReport() {}

    public static String of(Report report) {
        return "# %s: %s\n".formatted(escape(report.verdict()), escape(report.title()))
                + facts(report.opening())
                + report.sections().stream().map(MarkdownReport::section).collect(joining());
    }

    private static String section(Section section) {
        String title = section.title().isEmpty() ? "" : "\n## " + escape(section.title()) + "\n";
        return title
                + switch (section) {
                    case Section.Facts facts -> facts(facts.facts());
                    case Section.Rows rows -> table(rows.table());
                    case Section.Listing listing -> block(listing.lines().stream());
                    case Section.Plot runs ->
                        block(runs.plot().lines().stream()) + facts(runs.plot().key());
                    case Section.Chart chart -> block(TimelineText.of(chart.timeline()).stream()) + facts(chart.key());
                };
    }

    private static String facts(List<Fact> facts) {
        return facts.isEmpty()
                ? ""
                : facts.stream()
                        .map(fact -> "- **%s:** %s\n".formatted(escape(fact.name()), prose(fact.text())))
                        .collect(joining("", "\n", ""));
    }

    /** Leaves a command between backticks unescaped, so that it can be copied from the file as well as the page. */
    private static String prose(String text) {
        StringBuilder markdown = new StringBuilder();
        int from = 0;
        for (Matcher code = Text.CODE_SPAN.matcher(text); code.find(); ) {
            // Not every renderer keeps HTML out of a code span, or nests backticks. Such a span is escaped like other
            // text.
            markdown.append(escape(text.substring(from, code.start())))
                    .append(code.group(2).matches(".*[<`].*") ? escape(code.group()) : Text.printable(code.group()));
            from = code.end();
        }
        return markdown.append(escape(text.substring(from))).toString();
    }

    /** Uses an indented code block, because the text could contain the end marker of a fenced block. */
    private static String block(Stream<String> lines) {
        return lines.map(line -> "    " + Text.printable(line) + "\n").collect(joining("", "\n", ""));
    }

    private static String table(Table table) {
        return "\n" + row(table.heading()) + "|---".repeat(table.heading().size()) + "|\n"
                + table.rows().stream().map(MarkdownReport::row).collect(joining());
    }

    private static String row(List<String> cells) {
        return cells.stream().map(MarkdownReport::escape).collect(joining(" | ", "| ", " |\n"));
    }

    static String escape(String text) {
        return Text.printable(text).replaceAll("[\\\\`*_\\[\\]<>|#&~@]", "\\\\$0");
    }
}

package dev.flushpoint.cli.view;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Text;
import dev.flushpoint.results.Table;
import java.util.List;

/** The report as one self-contained HTML page, whose content security policy forbids scripts. */
public final class HtmlReport {
    private static final String STYLE = """
        body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 960px; margin: 2em auto; padding: 0 1em; }
        h1 { font-size: 1.5em; overflow-wrap: anywhere; } h2 { font-size: 1.1em; margin: 1.8em 0 .5em; }
        h1 span { color: #fff; background: #667085; border-radius: 5px; padding: .1em .5em; margin-right: .4em; }
        h1 .Passed, h1 .Planned, h1 .NothingBroken, h1 .NoWorse, h1 .Better { background: #1a7f5a; }
        h1 .Failed, h1 .Error, h1 .HopBroken, h1 .Ongoing, h1 .Worse { background: #c0362c; }
        pre { background: #f4f5f7; padding: 1em; white-space: pre-wrap; overflow-wrap: anywhere; font-size: .85em; }
        code { background: #f4f5f7; padding: 0 .25em; }
        dl { display: grid; grid-template-columns: 11em minmax(0, 1fr); margin: 0; } dt { font-weight: 600; padding-right: 1em; }
        dt, dd { margin: 0; padding-block: .3em; border-bottom: 1px solid #e3e6eb; overflow-wrap: anywhere; }
        dl.opening { grid-template-columns: 8em minmax(0, 1fr); }
        dl.marks { font-size: .85em; grid-template-columns: 15em minmax(0, 1fr); margin-bottom: 1.2em; } .marks * { border: 0; padding-block: .1em; }
        @media (max-width: 600px) { dl { display: block; } dt { border: 0; padding-bottom: 0; } }
        .wide { overflow-x: auto; } svg { display: block; min-width: 720px; }
        table { border-collapse: collapse; width: 100%; font-size: .88em; }
        th, td { text-align: left; vertical-align: top; padding: .25em 1em .25em 0; border-bottom: 1px solid #e3e6eb; }
        td:not(:last-child) { white-space: nowrap; }
        svg text { font-size: 12px; fill: #1c2430; stroke: #fff; stroke-width: 3; paint-order: stroke; }
        line.Event { stroke: #1c2430; } rect.Event { fill: #1c2430; }
        line.Setting { stroke: #475467; stroke-dasharray: 3 3; } rect.Setting { fill: #475467; }
        line.Objective { stroke: #1f5fd0; stroke-width: 2; } rect.Objective, svg text.Objective { fill: #1f5fd0; font-weight: 600; }
        circle { fill: #fff; stroke: #1c2430; stroke-width: 1.5; } .fill { fill: #9db7e8; } line.grid { stroke: #e3e6eb; }
        .up { fill: #a9dcc4; color: #a9dcc4; } .down { fill: #c0362c; color: #c0362c; } .mixed { fill: #f0a63c; color: #f0a63c; } .idle { fill: #e3e6eb; color: #e3e6eb; }
        .key { font-size: .85em; text-align: right; margin: 0 20px .8em; }
        """;

    private static final String COLOUR_KEY = """
        <p class="key"><b class="up">&#9632;</b> works &ensp;<b class="mixed">&#9632;</b> some fail &ensp;\
        <b class="down">&#9632;</b> all fail &ensp;<b class="idle">&#9632;</b> no probe sent &ensp;\
        &#9675; works from here on</p>
        """;

    private static final String RUN_KEY = """
        <p class="key"><b class="up">&#9679;</b> a Passed run &ensp;<b class="down">&#9679;</b> a Failed run</p>
        """;

    private HtmlReport() {}

    public static String of(Report report) {
        String body = facts("opening", report.opening())
                + report.sections().stream().map(HtmlReport::section).collect(joining());
        return """
        <!DOCTYPE html>
        <html lang="en">
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width">
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
        <title>%1$s</title>
        <style>%4$s</style>
        <h1><span class="%2$s">%2$s</span>%1$s</h1>
        %3$s</html>
        """.formatted(escape(report.title()), escape(report.verdict()), body, STYLE);
    }

    private static String section(Section section) {
        String title = section.title().isEmpty() ? "" : "<h2>" + escape(section.title()) + "</h2>\n";
        return title
                + switch (section) {
                    case Section.Facts facts -> facts("facts", facts.facts());
                    case Section.Rows rows -> wide(table(rows.table()));
                    case Section.Listing listing -> "<pre>" + escape(String.join("\n", listing.lines())) + "</pre>\n";
                    case Section.Plot runs ->
                        wide(runs.plot().svg())
                                + RUN_KEY
                                + facts("marks", runs.plot().key());
                    case Section.Chart chart ->
                        wide(TimelineSvg.of(chart.timeline()))
                                + (chart.timeline().recording().lanes().isEmpty() ? "" : COLOUR_KEY)
                                + facts("marks", chart.key());
                };
    }

    /** On a narrow screen the content scrolls, and the page does not. */
    private static String wide(String content) {
        return "<div class=\"wide\">" + content + "</div>\n";
    }

    private static String facts(String style, List<Fact> facts) {
        return facts.stream()
                .map(fact -> "<dt>%s</dt><dd>%s</dd>\n".formatted(escape(fact.name()), prose(fact.text())))
                .collect(joining("", "<dl class=\"" + style + "\">\n", "</dl>\n"));
    }

    private static String table(Table table) {
        return "<table>\n" + row("th", table.heading())
                + table.rows().stream().map(cells -> row("td", cells)).collect(joining()) + "</table>";
    }

    private static String row(String tag, List<String> cells) {
        return cells.stream()
                .map(cell -> "<%1$s>%2$s</%1$s>".formatted(tag, prose(cell)))
                .collect(joining("", "<tr>", "</tr>\n"));
    }

    /** Messages put a rule or a command between backticks. */
    private static String prose(String text) {
        return Text.CODE_SPAN.matcher(escape(text)).replaceAll("<code>$2</code>");
    }

    static String escape(String text) {
        return text.replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("\"", "&quot;");
    }
}

package dev.flushpoint.cli.view;

import dev.flushpoint.api.Text;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.result.NodeResults;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Results as JUnit XML. Failed is a failure; every other verdict but Passed and Planned is an error. */
public final class Junit {
    private Junit() {}

    /** One experiment, one of its nodes, or one diagnosis. */
    public record Case(String kind, String name, ExitCode exit, String outcome, String summary, Duration time) {
        public static Case of(
                HasMetadata result, ExitCode exit, String outcome, @Nullable String summary, Instant start) {
            String name = result.getMetadata().getName();
            return new Case(result.getKind(), name, exit, outcome, String.valueOf(summary), start.until(Instant.now()));
        }
    }

    /** A case for each node. An experiment on one node has none, because its own case is that node's. */
    public static List<Case> casesOfNodes(Case experiment, NodeResults nodes) {
        String group = experiment.kind + "." + experiment.name;
        return nodes.all().size() < 2
                ? List.of()
                : nodes.all().stream()
                        .map(node -> new Case(
                                group,
                                node.node(),
                                ExitCode.of(node.verdict()),
                                node.outcome(),
                                node.describe(),
                                Duration.ZERO))
                        .toList();
    }

    public static String of(List<Case> cases) {
        List<ExitCode> exits = cases.stream().map(Case::exit).toList();
        int failures = Collections.frequency(exits, ExitCode.FAILED);
        int errors = Collections.frequency(exits, ExitCode.OTHER);
        String body = cases.stream().map(Junit::element).collect(Collectors.joining());
        return "<testsuite name=\"flushpoint\" tests=\"%s\" failures=\"%s\" errors=\"%s\">%s</testsuite>\n"
                .formatted(cases.size(), failures, errors, body);
    }

    private static String element(Case each) {
        String tag = each.exit == ExitCode.GOOD ? "system-out" : each.exit == ExitCode.FAILED ? "failure" : "error";
        String message = each.exit == ExitCode.GOOD ? "" : " message=\"" + escape(each.outcome) + "\"";
        String result = "<" + tag + message + ">" + escape(each.summary) + "</" + tag + ">";
        return "<testcase classname=\"%s\" name=\"%s\" time=\"%s\">%s</testcase>"
                .formatted(escape(each.kind), escape(each.name), each.time.toMillis() / 1e3, result);
    }

    private static String escape(String text) {
        return HtmlReport.escape(Text.printable(text));
    }
}

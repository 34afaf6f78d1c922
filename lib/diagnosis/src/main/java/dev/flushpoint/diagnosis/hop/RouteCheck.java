package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNullElse;
import static java.util.function.Predicate.not;

import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Way;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.route.RouteRule;
import dev.flushpoint.diagnosis.route.Routing;
import java.util.List;
import java.util.stream.Stream;

/** Checks that the target leads to a Service, and that an Ingress or a route takes its host and path. */
public final class RouteCheck extends Check {
    private final FindingType noRoute = error("NoRoute", "No Ingress or route takes this host and path.");
    private final FindingType routeNearlyFits =
            error("RouteNearlyFits", "The rule that seems meant for this path does not take it, and a wider one does.");
    private final FindingType routesConflict =
            error("RoutesConflict", "Several rules have this host and path, and lead to different Services.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().throughController() || input.request().way().service() == null;
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        Way way = input.request().way();
        Routing routing = way.routing();
        if (routing == null) {
            report.missing(null, Text.printable(String.valueOf(way.problem())));
            return;
        }
        Tally sent = Tally.ofClient(input);
        List<String> nearest = routing.nearest().stream()
                .map(rule -> "the nearest rule is " + rule.describe())
                .toList();
        String asked = Text.printable(
                way.target().name() + requireNonNullElse(way.target().path(), ""));
        String remedy =
                "Correct the rule's host, path or pathType. Exact takes no other path, and Prefix only whole segments, in the same letter case.";
        RouteRule rule = routing.selected();
        if (rule == null) {
            // Something answers that these objects do not show: a controller's own kind of route, or another
            // namespace's.
            boolean served = sent.any(each -> each.status() != 0 && each.status() != 404)
                    || routing.api().ownNamespaceOnly();
            report.add(
                    noRoute.unless(served),
                    "no rule takes " + asked,
                    nearest.stream(),
                    served
                            ? "A route of another kind, or in a namespace that you may not read, may take it: name its Service as the target. "
                                    + remedy
                            : remedy);
            return;
        }
        report.checked(rule.describe());
        if (!nearest.isEmpty() && sent.has(404)) {
            report.add(
                    routeNearlyFits,
                    Stream.concat(
                                    nearest.stream(),
                                    Stream.of("%s goes by %s, and gets 404".formatted(asked, rule.describe())))
                            .toList(),
                    remedy);
        }
        report.add(
                // The other rule answers, if the client's requests fail and this one's pods serve them.
                sent.failed().any(each -> each.status() != 0)
                                && Tally.toBackends(input).works()
                                && !sent.has(502, 504)
                        ? routesConflict
                        : routesConflict.asWarning(),
                routing.rivals().stream()
                        .map(rival -> "%s is followed here, and not %s".formatted(rule.describe(), rival.describe()))
                        .toList(),
                "Remove one. Most controllers take the oldest, and some share the requests or take the other.");
        if (rule.services().isEmpty()) {
            report.missing(null, "the rule leads to no Service, as a redirect does: give the URL that it leads to");
        }
        rule.services().stream()
                .filter(not(service -> service.equals(way.service())))
                .forEach(other -> report.skip(
                        null,
                        "the rule also leads to %s: set spec.service to follow that one"
                                .formatted(other.qualifiedName())));
    }
}

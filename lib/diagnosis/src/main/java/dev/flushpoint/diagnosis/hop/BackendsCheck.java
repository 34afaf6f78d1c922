package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.BackendProtocol;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.route.Routing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks each backend's own answer to the request. */
public final class BackendsCheck extends Check {
    private final FindingType backendFails =
            error("BackendFails", "Some Ready pods fail the request, and others answer it.");
    private final FindingType applicationFails =
            error("ApplicationFails", "The request reaches the pods, and every one of them fails it.");
    private final FindingType wrongProtocol =
            error("BackendProtocolMismatch", "The pods are asked without TLS and speak it, or the other way round.");
    static final FindingType BYPASSED = FindingType.error(
            "BalancerBypassed",
            "kube-proxy takes a pod's connection to the balancer's address straight to a backend, which needs what the balancer adds.");

    public BackendsCheck() {
        codes.add(BYPASSED);
        codes.add(SlowBackends.SLOW);
    }

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().asksBackends();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        Tally all = Tally.toBackends(input);
        Tally client = Tally.ofClient(input);
        Map<String, Tally> byPod = new TreeMap<>();
        all.all()
                .forEach(sent -> byPod.put(
                        input.describe(sent.address()),
                        all.only(each -> each.address().equals(sent.address()))));
        List<String> failing = byPod.entrySet().stream()
                .filter(pod -> !pod.getValue().works())
                .map(pod -> "%s: %s".formatted(pod.getKey(), pod.getValue().text("request")))
                .toList();
        if (all.isEmpty()) {
            String why = new BackendProtocol(input).http1()
                    ? "no backend could be asked"
                    : "the backends do not speak HTTP/1.1";
            report.notChecked(null, why, !client.works());
        } else if (failing.isEmpty()) {
            Map<String, Long> times = medians(input);
            // The times of one sender compare well. Those of several also differ by how busy each node is.
            boolean oneSender =
                    Tally.ofAgents(input).map(Requests::from).distinct().count() == 1;
            SlowBackends.report(
                    times, Duration.ofMillis(oneSender ? 100 : 500), Duration.ofMillis(1500), "to answer", report);
            report.checked("%d of %d pods answer %s, the slowest in %d ms"
                    .formatted(
                            byPod.size(),
                            input.readyBackends().size(),
                            all.endings(),
                            Collections.max(times.values())));
        } else if (failing.size() < byPod.size()) {
            String others = Text.count(byPod.size() - failing.size(), "other pod") + " got "
                    + all.only(Requests::worked).endings();
            report.add(
                    backendFails,
                    Stream.concat(failing.stream(), Stream.of(others)).toList(),
                    "Read the log of those pods, and compare their version and settings with the others'. A readiness probe that fails with this request would take them out of the Service.");
        } else {
            reportAllFailing(input, all, client, report);
        }
    }

    /** By pod, the median time of the requests that it answered, directly or through the Service. */
    private static Map<String, Long> medians(DiagnosisInput input) {
        Map<String, List<Long>> times = new TreeMap<>();
        Tally.ofAgents(input)
                .filter(sent -> sent.ending() == Ending.Answered)
                .forEach(sent -> Optional.ofNullable(sent.finalBackend())
                        .filter(input::isReadyBackend)
                        .ifPresent(address -> times.computeIfAbsent(input.describe(address), _ -> new ArrayList<>())
                                .addAll(Collections.nCopies(sent.count(), sent.medianMillis()))));
        return times.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        pod -> Durations.median(pod.getValue().stream().mapToLong(millis -> millis))));
    }

    /** A controller, a balancer or a mesh can change a request in ways that the agents do not repeat. */
    private void reportAllFailing(DiagnosisInput input, Tally all, Tally client, Report report) {
        Request request = input.request();
        Routing routing = request.way().routing();
        String seen = "asked directly, " + all.text("request");
        boolean unreadable = all.failed().every(sent -> sent.ending() != Ending.Answered || sent.status() == 400);
        boolean mayChange = routing == null
                ? !request.fromOutside().isEmpty()
                : !routing.annotations().isEmpty() && !unreadable;
        boolean rewritten = mayChange
                && !client.isEmpty()
                && !client.failed().endings().equals(all.failed().endings());
        // A balancer that was not tried may end TLS, or add the PROXY line.
        boolean notAsAsked = unreadable
                && request.origin() != Request.Origin.Pod
                && (meshed(input)
                        || (request.nodesStandIn() && request.way().to() == PodProbe.Destination.LoadBalancer));
        if ((client.failed().count() < client.count() && !request.inside())
                || client.works()
                || rewritten
                || notAsAsked) {
            report.skip(null, seen + ", but the client's requests are changed on their way, or go elsewhere");
        } else if (unreadable
                && client.failed()
                        .every(sent -> sent.to() == PodProbe.Destination.LoadBalancer && sent.backend() != null)
                && routing == null) {
            report.add(BYPASSED, List.of(RequestCheck.bypass(client), seen), RequestCheck.USE_IP_MODE);
        } else if (all.failed().every(sent -> sent.ending() == Ending.OtherProtocol)) {
            report.add(
                    wrongProtocol,
                    new BackendProtocol(input).tls()
                            ? "each pod fails a request with TLS, and answers one without"
                            : "each pod fails a request without TLS, and answers one with it",
                    routing == null
                            ? "Use the other scheme in the URL, or the Service's other port."
                            : "Tell the controller which it is, with the Service port's appProtocol or the controller's own annotation, or route to the other port.");
        } else {
            Stream<String> path = request
                    .way()
                    .rule()
                    .map(rule -> Text.printable("they are asked for "
                            + rule.backendPath(requireNonNull(request.target().path()))))
                    .stream();
            report.add(
                    applicationFails,
                    seen,
                    path,
                    all.has(404)
                            ? "The application does not have this path. Correct the URL, or have the route rewrite its prefix."
                            : unreadable && !all.failed().every(sent -> sent.ending() == Ending.TimedOut)
                                    ? "Check that this port speaks plain HTTP/1.1, that it takes this Host header, and that it expects no PROXY line or client certificate."
                                    : "The network is not the cause. Read the application's log, and check what it depends on.");
        }
    }

    static boolean meshed(DiagnosisInput input) {
        return input.readyBackends().stream()
                .anyMatch(pod -> Clients.sidecar(pod).isPresent());
    }
}

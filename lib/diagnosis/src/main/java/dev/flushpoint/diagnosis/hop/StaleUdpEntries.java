package dev.flushpoint.diagnosis.hop;

import static dev.flushpoint.api.diagnosis.NodeInspectionStatus.MOST_STALE_FLOWS;
import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus.StaleFlow;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reports the UDP conntrack entries that keep a client from the Service's backends, or from the cluster DNS. */
record StaleUdpEntries(DiagnosisInput input, Check.Report report) {
    static final FindingType STALE = FindingType.error(
            "StaleUdpEntries", "Conntrack entries pin UDP clients to a backend that is gone, or to none.");

    void run() {
        Set<String> failing = ProbeResults.failures(input).stream()
                .map(ProbeResults.Seen::node)
                .collect(Collectors.toSet());
        List<Map.Entry<String, StaleFlow>> stale = new ArrayList<>();
        input.proxies().forEach((node, proxy) -> {
            List<StaleFlow> flows = requireNonNull(input.answers().get(node)).staleFlows();
            // Where the rules are wrong or new flows fail too, the entries are a consequence of another fault.
            if (!proxy.differs() && !failing.contains(node)) {
                flows.stream()
                        .filter(flow -> concernsTheClient(flow) && !stillServes(flow))
                        .forEach(flow -> stale.add(Map.entry(node, flow)));
            }
            if (flows.size() >= MOST_STALE_FLOWS) {
                report.skip(node, "only its first %d stale UDP entries were read".formatted(MOST_STALE_FLOWS));
            }
        });
        stale.sort(Comparator.comparing(entry -> entry.getValue().backend() == null));
        if (stale.isEmpty()) {
            return;
        }
        StaleFlow first = stale.getFirst().getValue();
        String frontend = Addresses.withoutPort(first.frontend());
        // An entry with no backend may be left from an outage that is over, and then expires by itself.
        report.addOnNodes(
                STALE.unless(first.backend() == null),
                stale.stream()
                        .map(entry -> Map.entry(entry.getKey(), describe(entry.getKey(), entry.getValue())))
                        .toList(),
                "On %s, run `conntrack -D -p udp --orig-dst %s --reply-src %s --orig-port-dst %d`. The clients' next packets then get a current backend."
                        .formatted(
                                stale.getFirst().getKey(),
                                frontend,
                                first.backend() == null ? frontend : Addresses.withoutPort(first.backend()),
                                Addresses.portOf(first.frontend())));
    }

    private boolean concernsTheClient(StaleFlow flow) {
        List<Pod> clients = input.clients().pods();
        return clients.isEmpty() || clients.stream().anyMatch(pod -> sentBy(pod, flow));
    }

    private static boolean sentBy(Pod pod, StaleFlow flow) {
        return DiagnosisInput.ips(pod).map(InetAddress::ofLiteral).anyMatch(Addresses.ipOf(flow.client())::equals);
    }

    /** A terminating backend keeps its flows until it stops serving. */
    private boolean stillServes(StaleFlow flow) {
        return Optional.ofNullable(flow.backend())
                .flatMap(input::podAt)
                .filter(pod -> pod.isMarkedForDeletion() && Readiness.isPodReady(pod))
                .isPresent();
    }

    /** A client that is not this namespace's pod is not identified. */
    private String describe(String node, StaleFlow flow) {
        String client = Stream.concat(input.clients().pods().stream(), input.pods().stream())
                .filter(pod -> sentBy(pod, flow))
                .findFirst()
                .map(pod -> "%s (%s)".formatted(DiagnosisInput.qualifiedNameOf(pod), flow.client()))
                .orElse("a client outside this namespace");
        return "on %s, a conntrack entry %s"
                .formatted(
                        node,
                        flow.backend() == null
                                ? "keeps the packets from %s to %s untranslated".formatted(client, flow.frontend())
                                : "sends %s from %s to %s, which is no longer a backend"
                                        .formatted(client, flow.frontend(), flow.backend()));
    }
}

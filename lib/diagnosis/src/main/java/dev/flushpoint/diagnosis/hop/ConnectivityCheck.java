package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Attempt;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Outcome;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.Loss;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServicePort;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Checks real connections from the nodes and from pods: to the pods' addresses, the ClusterIP and the NodePort. */
public final class ConnectivityCheck extends Check {
    private final FindingType podUnreachable =
            error("PodUnreachable", "A node cannot connect to a Ready pod's own address.");
    private final FindingType serviceAddressUnreachable = error(
            "ServiceAddressUnreachable",
            "A node cannot connect through the ClusterIP or the NodePort, although no pod was seen to fail.");

    public ConnectivityCheck() {
        codes.addAll(PodConnections.CODES);
        codes.addAll(IntendedDrops.CODES);
    }

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().inside();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (new IntendedDrops(input, report).fromPods()) {
            return;
        }
        List<Attempt> all = input.attempts().toList();
        PodConnections.extent(input).ifPresent(report::checked);
        if (!input.clients().asked()) {
            reportUntried(input, all, report);
        }
        PodConnections pods = new PodConnections(input, report);
        pods.reportUntried();
        // One cause gives one Error. The pod that was asked about comes first, and otherwise the nodes do.
        // A node's few connections meet a partial failure only by chance.
        if (input.clients().asked()
                || ProbeResults.failures(input).stream()
                        .anyMatch(seen -> seen.probe().intermittent())) {
            if (!pods.reportFailures()) {
                failsOnNodes(input, all, report);
            }
        } else if (!failsOnNodes(input, all, report)) {
            pods.reportFailures();
        }
    }

    /** Reports the connections from the nodes' own network, and returns whether that gave an Error. */
    private boolean failsOnNodes(DiagnosisInput input, List<Attempt> all, Report report) {
        // A NetworkPolicy may block the nodes on purpose, and a starting or terminating pod loses some requests.
        Optional<TraceReader.Result> traced = TraceReader.read(input).filter(found -> found.cause() != null);
        boolean guarded = input.mayBeGuarded(null)
                && traced.map(TraceReader.Result::cause)
                        .map(Cause::couldBeAPolicy)
                        .orElse(true);
        boolean changing = input.backends().stream().anyMatch(Pod::isMarkedForDeletion)
                || all.stream().anyMatch(attempt -> attempt.pod() != null && !input.stillReady(attempt.pod()));
        Predicate<Attempt> toPod = attempt -> attempt.to() == ProbeResult.To.Backend && input.stillReady(attempt.pod());
        Predicate<NodeInspectionStatus> reachesPods = answers -> {
            List<Attempt> tried = answers.attempts().stream().filter(toPod).toList();
            return !tried.isEmpty() && tried.stream().allMatch(attempt -> attempt.outcome() == Outcome.Connected);
        };
        boolean someAnswer =
                all.stream().anyMatch(attempt -> attempt.pod() != null && attempt.outcome() == Outcome.Connected);
        List<String> pods = failures(input, _ -> true, toPod);
        if (guarded && !pods.isEmpty() && admittedPodsConnect(input)) {
            report.skip(
                    null,
                    "the nodes' own connections fail, as a policy may intend, and those from the pods that it admits work");
            return false;
        }
        UnaryOperator<List<String>> withTrace = failures -> failures.isEmpty()
                ? failures
                : Stream.concat(traced.map(found -> found.evidence(true)).stream(), failures.stream())
                        .toList();
        FindingType toPods = podUnreachable.unless(guarded || (changing && someAnswer));
        report.add(
                toPods,
                withTrace.apply(pods),
                guarded
                        ? "A network policy may keep the nodes out on purpose. Name a client pod with --from or spec.from."
                        : traced.map(TraceReader.Result::remedy)
                                .orElse(
                                        "A refusal comes from the pod: check the application. A timeout is the pod network's: ask an administrator."));
        // A policy that admits a node to the pods' own addresses does not explain a failure at the Service's.
        Predicate<Attempt> toService = attempt -> attempt.to() != ProbeResult.To.Backend;
        List<String> unexplained = failures(input, reachesPods, toService);
        List<String> service =
                !unexplained.isEmpty() || !pods.isEmpty() ? unexplained : failures(input, _ -> true, toService);
        FindingType throughService = serviceAddressUnreachable.unless(changing || (guarded && unexplained.isEmpty()));
        report.add(
                throughService,
                withTrace.apply(service),
                traced.map(TraceReader.Result::remedy)
                        .orElse("Ask an administrator about the node's firewall and masquerade rules."));
        return (!pods.isEmpty() && !toPods.unconfirmed()) || (!service.isEmpty() && !throughService.unconfirmed());
    }

    private static boolean admittedPodsConnect(DiagnosisInput input) {
        return ProbeResults.failures(input).isEmpty()
                && ProbeResults.of(input).stream()
                        .anyMatch(seen -> seen.to() == PodProbe.Destination.Backend
                                && seen.probe().result() == PodProbe.Result.Answered
                                && input.podAt(seen.probe().address())
                                        .filter(backend -> !backend.equals(seen.pod()))
                                        .isPresent());
    }

    private static void reportUntried(DiagnosisInput input, List<Attempt> all, Report report) {
        if (all.stream().anyMatch(attempt -> attempt.outcome() == Outcome.Withheld)) {
            report.missing(
                    null,
                    "the Service leads to addresses that are not pods of this namespace, and those are never probed");
        }
        if (input.external()) {
            return;
        }
        List<ServicePort> tcp = input.ports("TCP");
        if (tcp.size() < input.spec().getPorts().size()) {
            report.skip(null, "the nodes probe only TCP ports");
        }
        long tried = all.stream()
                .map(Attempt::pod)
                .filter(Objects::nonNull)
                .distinct()
                .count();
        if (tried > 0
                && tried < input.published().size()
                && Loss.ofConnections(input).byPod().size() < input.published().size()) {
            report.skip(
                    null,
                    "the nodes probed %d of %d backends at their own addresses"
                            .formatted(tried, input.published().size()));
        }
        if (input.headless() || !input.request().translated()) {
            return;
        }
        List<Integer> unprobed = tcp.stream()
                .map(ServicePort::getPort)
                .filter(port -> all.stream()
                        .noneMatch(attempt -> attempt.to() == ProbeResult.To.ClusterIP
                                && Addresses.portOf(attempt.address()) == port))
                .toList();
        if (!unprobed.isEmpty() && all.stream().anyMatch(attempt -> attempt.to() == ProbeResult.To.ClusterIP)) {
            report.missing(null, "no node probed the ports " + unprobed);
        }
        if (!tcp.isEmpty()) {
            input.answers().forEach((node, answers) -> {
                if (answers.attempts().stream().noneMatch(attempt -> attempt.to() == ProbeResult.To.ClusterIP)) {
                    report.missing(
                            node,
                            "the ClusterIP was not tried, since the Service has no backend that this node may use (see internalTrafficPolicy)");
                }
            });
        } else if (input.proxies().values().stream().allMatch(proxy -> proxy.info() == null)) {
            report.missing(
                    null, "the Service has no TCP port to probe, and the nodes have no kube-proxy rules to read");
        }
    }

    private static List<String> failures(
            DiagnosisInput input, Predicate<NodeInspectionStatus> nodes, Predicate<Attempt> which) {
        List<String> failures = new ArrayList<>();
        input.answers().forEach((node, answers) -> {
            for (Attempt attempt : answers.attempts()) {
                boolean failed = attempt.outcome() == Outcome.Refused || attempt.outcome() == Outcome.TimedOut;
                if (failed && nodes.test(answers) && which.test(attempt)) {
                    String to = requireNonNullElse(attempt.pod(), attempt.to().name());
                    failures.add("%s to %s at %s: %s".formatted(node, to, attempt.address(), attempt.outcome()));
                }
            }
        });
        return failures;
    }
}

package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.PolicyEvaluator;
import dev.flushpoint.diagnosis.input.Selectors;
import dev.flushpoint.diagnosis.probe.ClientPolicies;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Evaluates the NetworkPolicies for the client pod. Without one, it lists those that select the backends. */
public final class NetworkPolicyCheck extends Check {
    private final FindingType networkPolicyAdmitsNobody =
            warning("NetworkPolicyAdmitsNobody", "NetworkPolicies select the backends, and none has an ingress rule.");
    private final FindingType networkPolicySelectsBackends =
            info("NetworkPolicySelectsBackends", "NetworkPolicies limit who may reach the backends.");

    private final FindingType networkPolicyDenies =
            error("NetworkPolicyDenies", "A NetworkPolicy denies the pod's connection.");
    private final FindingType networkPolicyNotEnforced =
            warning("NetworkPolicyNotEnforced", "A NetworkPolicy denies the pod's connection, and yet it works.");

    static List<NetworkPolicy> guarding(DiagnosisInput input) {
        return input.policies().stream()
                .filter(policy -> policy.getSpec().getPolicyTypes().contains("Ingress"))
                .filter(policy -> Selectors.matchesAny(policy.getSpec().getPodSelector(), input.backends()))
                .toList();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> otherKinds = input.clients().otherPolicyKinds();
        if (!otherKinds.isEmpty()
                && (ProbeResults.of(input).isEmpty()
                        || !ProbeResults.failures(input).isEmpty())) {
            report.skip(null, "policies of the kinds %s are not read".formatted(String.join(", ", otherKinds)));
        }
        if (!input.clients().pods().isEmpty()) {
            report.checked("evaluated for " + input.clients().name());
            evaluate(input, report);
        } else if (input.clients().asked()) {
            report.missing(null, String.valueOf(input.clients().problem()));
        } else {
            list(input, report);
        }
    }

    /** A denial is an Error if that connection failed, or if nothing was probed and no other policy could allow it. */
    private void evaluate(DiagnosisInput input, Report report) {
        ClientPolicies policies =
                new ClientPolicies(input, input.clients().pods().getFirst());
        Function<ProbeResults.Seen, Stream<PolicyEvaluator.Denial>> denial =
                seen -> new ClientPolicies(input, requireNonNull(seen.pod())).denial(seen.probe()).stream();
        List<String> otherKinds = input.clients().otherPolicyKinds();
        List<ProbeResults.Seen> probes = ProbeResults.of(input);
        List<ProbeResults.Seen> failed = ProbeResults.failures(input).stream()
                .filter(ProbeResults.Seen::deniedByPolicy)
                .toList();
        List<PolicyEvaluator.Denial> unenforced = probes.stream()
                .filter(seen -> seen.probe().result() == PodProbe.Result.Answered)
                .flatMap(denial)
                .toList();
        if (!failed.isEmpty()) {
            List<PolicyEvaluator.Denial> denials =
                    failed.stream().flatMap(denial).toList();
            Optional<String> traced =
                    TraceReader.read(input, failed).map(found -> found.trace().ending());
            add(report, networkPolicyDenies.unless(anotherPortWorks(probes, failed)), denials, traced);
        } else if (probes.isEmpty()) {
            boolean certain =
                    otherKinds.isEmpty() && policies.serviceDenials().findAny().isPresent();
            add(report, networkPolicyDenies.unless(!certain), policies.denials().toList(), Optional.empty());
        } else if (unenforced.isEmpty()) {
            add(
                    report,
                    networkPolicyDenies.unless(true),
                    policies.serviceDenials().toList(),
                    Optional.empty());
        } else {
            report.add(
                    networkPolicyNotEnforced,
                    distinct(unenforced).values(),
                    otherKinds.isEmpty()
                            ? "Check that the CNI enforces NetworkPolicies. If it starts to, this connection will break."
                            : "A policy of one of the kinds %s may allow it first. If none does, check that the CNI enforces NetworkPolicies."
                                    .formatted(String.join(", ", otherKinds)));
        }
    }

    /** A port such as one for metrics is often closed to most clients on purpose. */
    private static boolean anotherPortWorks(List<ProbeResults.Seen> probes, List<ProbeResults.Seen> failed) {
        Set<Integer> closed = backendPorts(failed.stream()).collect(Collectors.toSet());
        return !closed.isEmpty()
                && failed.stream().noneMatch(seen -> seen.to() == PodProbe.Destination.DNS)
                && backendPorts(probes.stream().filter(seen -> seen.probe().result() == PodProbe.Result.Answered))
                        .anyMatch(port -> !closed.contains(port));
    }

    private static Stream<Integer> backendPorts(Stream<ProbeResults.Seen> probes) {
        return probes.map(ProbeResults.Seen::probe)
                .filter(probe -> probe.to() == PodProbe.Destination.Backend)
                .map(probe -> Addresses.portOf(probe.address()));
    }

    private static void add(
            Report report, FindingType code, List<PolicyEvaluator.Denial> denials, Optional<String> traced) {
        Map<String, String> each = distinct(denials);
        List<String> evidence = new ArrayList<>(each.values());
        traced.ifPresent(ending -> evidence.add(Math.min(1, evidence.size()), ending));
        report.add(code, evidence, each.keySet().stream().limit(3).collect(joining(" ")));
    }

    /** By its remedy, each denial's text. Replicas are denied alike, so one backend stands for each policy and port. */
    private static Map<String, String> distinct(List<PolicyEvaluator.Denial> denials) {
        Map<String, String> each = new LinkedHashMap<>();
        denials.forEach(denial -> each.putIfAbsent(denial.remedy(), denial.text()));
        return each;
    }

    private void list(DiagnosisInput input, Report report) {
        List<NetworkPolicy> policies = guarding(input);
        report.checked(policies.isEmpty() ? "none selects the backends" : "listed, and evaluated for no client");
        boolean closed = policies.stream()
                .allMatch(policy -> policy.getSpec().getIngress().isEmpty());
        report.add(
                closed ? networkPolicyAdmitsNobody : networkPolicySelectsBackends,
                policies.stream()
                        .map(policy -> "%s has %d ingress rules"
                                .formatted(
                                        DiagnosisInput.nameOf(policy),
                                        policy.getSpec().getIngress().size()))
                        .toList(),
                "Check that a rule admits your clients at the targetPort, which is the port that a policy sees.");
    }
}

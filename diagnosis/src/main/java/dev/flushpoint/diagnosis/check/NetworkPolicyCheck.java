package dev.flushpoint.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.util.List;
import java.util.Set;

/** Reports the NetworkPolicies that select the backends. It does not decide whether a given client is admitted. */
public final class NetworkPolicyCheck extends Check {
    private static final FindingType DENIES = FindingType.warning(
            "NetworkPolicyAdmitsNobody", "NetworkPolicies select the backends, and none has an ingress rule.");
    private static final FindingType SELECTS =
            FindingType.info("NetworkPolicySelectsBackends", "NetworkPolicies limit who may reach the backends.");

    public NetworkPolicyCheck() {
        super(Hop.NetworkPolicy, Set.of(Hop.Selector), Source.Api, DENIES, SELECTS);
    }

    static List<NetworkPolicy> guarding(DiagnosisInput input) {
        return input.policies().stream()
                .filter(policy -> policy.getSpec().getPolicyTypes().contains("Ingress")
                        && input.backends().stream()
                                .anyMatch(pod -> Selectors.matches(
                                        policy.getSpec().getPodSelector(),
                                        pod.getMetadata().getLabels())))
                .toList();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<NetworkPolicy> policies = guarding(input);
        report.add(
                policies.stream()
                                .allMatch(
                                        policy -> policy.getSpec().getIngress().isEmpty())
                        ? DENIES
                        : SELECTS,
                policies.stream()
                        .map(policy -> "%s has %d ingress rules"
                                .formatted(
                                        DiagnosisInput.nameOf(policy),
                                        policy.getSpec().getIngress().size()))
                        .toList(),
                "Check that a rule admits your clients at the targetPort, which is the port that a policy sees.");
    }
}

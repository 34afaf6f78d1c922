package dev.flushpoint.diagnosis;

import dev.flushpoint.api.diagnosis.Hop;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reports the NetworkPolicies that select the backends. It does not decide whether a given client is admitted. */
final class NetworkPolicyCheck extends Check {
    private static final FindingType DENIES = FindingType.warning(
            "NetworkPolicyAdmitsNobody", "NetworkPolicies select the backends, and none has an ingress rule.");
    private static final FindingType SELECTS =
            FindingType.info("NetworkPolicySelectsBackends", "NetworkPolicies limit who may reach the backends.");

    NetworkPolicyCheck() {
        super(Hop.NetworkPolicy, Set.of(Hop.Selector), Source.Api, DENIES, SELECTS);
    }

    static List<NetworkPolicy> guarding(DiagnosisInput input) {
        return input.policies().stream()
                .filter(policy -> policy.getSpec().getPolicyTypes().contains("Ingress"))
                .filter(policy -> Selectors.matchesAny(policy.getSpec().getPodSelector(), input.backends()))
                .toList();
    }

    @Override
    void run(DiagnosisInput input, Report report) {
        List<NetworkPolicy> policies = guarding(input);
        Map<String, Integer> rules = new LinkedHashMap<>();
        policies.forEach(policy -> rules.put(
                DiagnosisInput.nameOf(policy), policy.getSpec().getIngress().size()));
        report.add(
                rules.values().stream().allMatch(count -> count == 0) ? DENIES : SELECTS,
                rules.keySet().stream()
                        .map(name -> "%s has %d ingress rules".formatted(name, rules.get(name)))
                        .toList(),
                "Check that a rule admits your clients at the targetPort, which is the port that a policy sees.");
    }
}

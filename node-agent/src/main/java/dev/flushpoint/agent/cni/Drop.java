package dev.flushpoint.agent.cni;

import dev.flushpoint.api.Text;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a CNI's rule dropped a packet.
 *
 * @param why a sentence without its full stop; empty if nothing is known beyond the rule
 * @param advice null if the CNI's agent has not done its job
 * @param policies those that decided, as far as the rules name them; null if it was no policy
 */
public record Drop(
        String why, @Nullable String advice, @Nullable List<Policy> policies) {
    public static final String LEAVE_THE_RULES =
            "Leave the CNI's rules in place. Look for a policy of its own kinds or a setting of its own, and read its log.";
    public static final String FIND_ONE_WAY_ROUTE =
            "Look for a route by which only one direction of the connection passes this node.";

    static final Drop INVALID = bySetting("conntrack found the packet invalid", FIND_ONE_WAY_ROUTE);

    /** @param name with its namespace, if it has one */
    public record Policy(String kind, String name) {
        /** The kind of Kubernetes' own policies. */
        static final String KUBERNETES = "NetworkPolicy";

        @Override
        public String toString() {
            return "the %s %s".formatted(kind, name);
        }
    }

    static Drop denied(Policy policy) {
        return new Drop(
                "That is a deny rule of " + policy,
                "If this connection is meant to work, have the policy's owner narrow that rule, or allow the connection ahead of it. Leave the node's rules in place.",
                List.of(policy));
    }

    static Drop notAllowed(List<Policy> selecting) {
        List<String> names = selecting.stream().map(Policy::toString).toList();
        return selecting.isEmpty()
                ? new Drop("", LEAVE_THE_RULES, selecting)
                : new Drop(
                        "None of the policies that apply allows it: " + String.join(", ", Text.first(5, names)),
                        "If this connection is meant to work, allow it in one of those policies or in a new one. Leave the node's rules in place.",
                        selecting);
    }

    static Drop notProgrammed(String why) {
        return new Drop("That is no policy: " + why, null, null);
    }

    static Drop bySetting(String why, String advice) {
        return new Drop("That is no policy: " + why, advice, null);
    }

    /** Whether only Kubernetes' own policies decided, so that the API shows what should have happened. */
    public boolean byNetworkPoliciesAlone() {
        return policies != null
                && !policies.isEmpty()
                && policies.stream().allMatch(policy -> policy.kind.equals(Policy.KUBERNETES));
    }
}

package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** One match or action of a rule, in terms that iptables and nftables share. A rule is a list of steps. */
public sealed interface Step {
    /** The rest of the rule applies only if the packet matches. */
    record Match(Predicate<Packet> test) implements Step {
        public static Match of(boolean negated, Predicate<Packet> test) {
            return new Match(negated ? test.negate() : test);
        }

        /**
         * A match on the source's range or interface, outside the rules for loadBalancerSourceRanges and for one
         * backend. kube-proxy writes such a match only to tell pods from other clients.
         */
        public static Match fromPod(boolean negated) {
            return of(negated, packet -> packet.client().isPod());
        }

        /** A match on the source in one backend's chain. It finds a backend that reaches itself. */
        public static Match fromBackend(boolean negated) {
            return of(negated, packet -> packet.client() == Client.BACKEND);
        }
    }

    /** The rest of the rule applies to these source addresses. */
    record SourceMatch(Function<Packet, AddressRanges> ranges) implements Step {
        public static SourceMatch of(boolean negated, AddressRanges ranges) {
            return new SourceMatch(
                    _ -> negated ? AddressRanges.everyone(ranges.family()).without(ranges) : ranges);
        }
    }

    /** The rest of the rule applies to this share of the packets. */
    record Chance(double probability) implements Step {}

    /** The rest of the rule applies to a client that has been here before, and is in this list. */
    record AffinityLookup(String list) implements Step {}

    /** Changes the packet's mark, or adds its client to an affinity list. */
    record Change(UnaryOperator<Packet> change) implements Step {}

    /** Takes one of these steps at random. */
    record Choice(List<Step> options) implements Step {}

    /** Takes the step that a verdict map holds for the packet. */
    record MapLookup(String map, Function<Packet, Step> step) implements Step {}

    /** @param returns false for a goto, after which the packet does not come back to this chain */
    record Jump(String chain, boolean returns) implements Step {}

    /** Sends the packet to a backend. */
    record Dnat(InetSocketAddress backend) implements Step {}

    /** A match or action that the evaluator does not know. */
    record Unknown(String rule) implements Step {}

    /** CONTINUE goes on with the next rule, and ACCEPT with the next hook. */
    enum Verdict implements Step {
        CONTINUE,
        RETURN,
        ACCEPT,
        DROP,
        REJECT,
        MASQUERADE
    }
}

package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Client;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Whether a translated packet is masqueraded as it leaves. That depends on its mark, so each mark is tried once. */
final class Postrouting {
    private final RuleSet rules;
    private final Map<Key, Step> byMark = new HashMap<>();

    private record Key(Client client, long mark) {}

    Postrouting(RuleSet rules) {
        this.rules = rules;
    }

    /** The verdict, or a rule that is not understood. */
    Step of(Packet packet, Function<String, List<List<Step>>> chains) {
        Step usual = byMark.computeIfAbsent(new Key(packet.client(), packet.mark()), _ -> {
            Destination to = Destination.arbitrary(IpFamily.of(packet.to().address()));
            return walk(
                    packet.translatedTo(new InetSocketAddress(to.address(), to.port())),
                    chain -> rules.rules(chain, to));
        });
        // IPVS mode, and nftables mode from 1.36, look up a backend that reaches itself in a set.
        return usual == Step.Verdict.ACCEPT && packet.client() == Client.BACKEND ? walk(packet, chains) : usual;
    }

    private Step walk(Packet packet, Function<String, List<List<Step>>> chains) {
        return new PacketWalk(chains, List.of(rules.postrouting()), packet)
                .endings()
                .getFirst()
                .step();
    }
}

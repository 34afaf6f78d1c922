package dev.flushpoint.dataplane.ipvs;

import dev.flushpoint.dataplane.evaluate.Destination;
import dev.flushpoint.dataplane.evaluate.RuleSet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** IPVS mode's iptables rules, followed by the virtual servers, which are shown to the evaluator as one more chain. */
record IpvsRuleSet(RuleSet iptables, Map<Frontend, VirtualServer> servers) implements RuleSet {
    private static final String HOOK = "IPVS";
    private static final String SERVER = "virtual server ";
    private static final int PERSISTENT = 1;

    /** IPVS sees another client's packet only if its address is local, and the node's own before the filter does. */
    @Override
    public List<String> hooks(Client client, Destination to) {
        List<String> hooks = new ArrayList<>(iptables.hooks(client, to));
        if (client == Client.NODE) {
            hooks.add(1, HOOK);
        } else if (to.local()) {
            hooks.add(HOOK);
        }
        return hooks;
    }

    @Override
    public String dispatch() {
        return iptables.dispatch();
    }

    @Override
    public String postrouting() {
        return iptables.postrouting();
    }

    @Override
    public List<List<Step>> rules(String chain, Destination to) {
        if (!chain.equals(HOOK) && !chain.startsWith(SERVER)) {
            return iptables.rules(chain, to);
        }
        VirtualServer server = servers.get(to.asAddress());
        if (server == null) {
            return List.of();
        }
        return chain.equals(HOOK)
                ? List.of(List.of(new Step.Jump("%s%s (%s)".formatted(SERVER, server.key(), server.scheduler()), true)))
                : schedule(server);
    }

    /** Shares follow the weights. A scheduler other than round robin reaches these shares only on average. */
    private static List<List<Step>> schedule(VirtualServer server) {
        boolean persistent = (server.flags() & PERSISTENT) != 0;
        List<List<Step>> rules = new ArrayList<>();
        Map<InetSocketAddress, Integer> weights = server.weights();
        double left = weights.values().stream().reduce(0, Integer::sum);
        for (Map.Entry<InetSocketAddress, Integer> real : weights.entrySet()) {
            String list = real.getKey().toString();
            Step remember = new Step.Change(packet -> persistent ? packet.withAddedTo(list) : packet);
            Step send = new Step.Dnat(real.getKey());
            if (persistent) {
                rules.add(List.of(new Step.AffinityLookup(list), remember, send));
            }
            rules.add(List.of(new Step.Chance(real.getValue() / left), remember, send));
            left -= real.getValue();
        }
        rules.add(List.of(Step.Verdict.REJECT));
        return rules;
    }

    @Override
    public Optional<String> describe(String chain) {
        if (chain.equals(HOOK)) {
            return Optional.of("hook IPVS input");
        }
        return chain.startsWith(SERVER) ? Optional.of(chain) : iptables.describe(chain);
    }
}

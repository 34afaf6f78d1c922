package dev.flushpoint.dataplane.evaluate;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.Outcome;
import dev.flushpoint.dataplane.rules.RulePath;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Says where each kind of client's connections to a frontend would end. Drift detection, the check after a restore and
 * a diagnosis's paths all rest on it.
 */
public final class RuleEvaluator {
    private final RuleSet rules;
    private final List<List<InetAddress>> nodePortAddresses;
    private final Predicate<InetAddress> local;
    private final Postrouting postrouting;
    private final Map<Client, Boolean> hooked = new EnumMap<>(Client.class);

    /** For a mode in which it makes no difference whether a ClusterIP or an external address is the node's own. */
    public RuleEvaluator(RuleSet rules, List<List<InetAddress>> nodePortAddresses) {
        this(rules, nodePortAddresses, _ -> false);
    }

    /**
     * @param nodePortAddresses groups of the node's addresses. A NodePort counts as open if it is at one of each group.
     * @param local whether another frontend's address is the node's own
     */
    public RuleEvaluator(RuleSet rules, List<List<InetAddress>> nodePortAddresses, Predicate<InetAddress> local) {
        this.rules = rules;
        this.nodePortAddresses = nodePortAddresses;
        this.local = local;
        postrouting = new Postrouting(rules);
    }

    /** Whether a hook's chain passes a client's connections on to another chain. A rule that is not understood may. */
    public static boolean leadsTo(RuleSet rules, String hook, String chain, Client client, IpFamily family) {
        Destination to = Destination.arbitrary(family);
        List<List<Step>> arrived = List.of(List.of(new Step.Unknown(chain)));
        return new PacketWalk(
                        name -> name.equals(chain) ? arrived : rules.rules(name, to),
                        List.of(hook),
                        Packet.of(client, to))
                .endings().stream().anyMatch(ending -> ending.step() instanceof Step.Unknown);
    }

    /** Leaves out the frontends that no rule acts on. */
    public Map<Frontend, KernelRoute> routes(Stream<Frontend> frontends) {
        Map<Frontend, KernelRoute> routes = new HashMap<>();
        frontends.forEach(frontend -> routes.computeIfAbsent(frontend, this::route));
        routes.values().removeIf(KernelRoute.NONE::equals);
        return routes;
    }

    /** A NodePort is as good as its worst address, and leads to the backends of all. */
    private KernelRoute route(Frontend frontend) {
        return destinations(frontend)
                .map(this::route)
                .reduce(KernelRoute::worse)
                .orElse(KernelRoute.NONE);
    }

    private KernelRoute route(Destination to) {
        Function<String, List<List<Step>>> chains = chains(to);
        Map<Client, Outcome> outcomes = new EnumMap<>(Client.class);
        for (Client client : Client.values()) {
            Connection connection = new Connection(rules, postrouting, chains, hooksOrDispatch(client, to), client, to);
            if (connection.unknownRule().isPresent()) {
                return KernelRoute.unknown(connection.unknownRule().get());
            }
            // Most outcomes are alike, and thousands of routes are kept between two checks.
            Outcome outcome = connection.outcome();
            outcomes.put(
                    client,
                    outcomes.values().stream()
                            .filter(outcome::equals)
                            .findFirst()
                            .orElse(outcome));
        }
        return KernelRoute.of(outcomes);
    }

    public RulePath path(Frontend frontend) {
        Destination to = destinations(frontend)
                .min(Comparator.comparing(each -> !connect(Client.OUTSIDE, each).untouched()))
                .orElse(null);
        if (to == null) {
            List<String> steps = List.of("no address of the node takes NodePorts");
            return new RulePath(steps, Map.of(), false, RulePath.Masquerade.Nobody);
        }
        Connection outside = connect(Client.OUTSIDE, to);
        RulePath.Masquerade masquerade = outside.outcome().masqueraded().isEmpty()
                ? RulePath.Masquerade.Nobody
                : connect(Client.POD, to).outcome().masqueraded().isEmpty()
                        ? RulePath.Masquerade.ClientsOutsideThePodRange
                        : RulePath.Masquerade.Everyone;
        return new RulePath(
                outside.steps(), outside.shares(), outside.outcome().affinity() != Outcome.Affinity.NONE, masquerade);
    }

    /** For a NodePort, one address of each group: the first at which a rule acts, if there is any. */
    private Stream<Destination> destinations(Frontend frontend) {
        InetAddress address = frontend.address();
        if (address != null) {
            return Stream.of(new Destination(frontend.protocol(), address, frontend.port(), local.test(address)));
        }
        Function<InetAddress, Destination> at = own -> new Destination(frontend.protocol(), own, frontend.port(), true);
        return nodePortAddresses.stream()
                .map(group -> group.stream()
                        .map(at)
                        .filter(to -> group.size() > 1 && !route(to).equals(KernelRoute.NONE))
                        .findFirst()
                        .orElse(at.apply(group.getFirst())));
    }

    private Connection connect(Client client, Destination to) {
        return new Connection(rules, postrouting, chains(to), rules.hooks(client, to), client, to);
    }

    /** A missing hook is reported once, so the Services' own rules are judged as if it were there. */
    private List<String> hooksOrDispatch(Client client, Destination to) {
        List<String> hooks = rules.hooks(client, to);
        Predicate<String> works = hook -> hooked.computeIfAbsent(
                client, _ -> leadsTo(rules, hook, rules.dispatch(), client, IpFamily.of(to.address())));
        return hooks.stream()
                .map(hook -> hook.startsWith("nat") && !works.test(hook) ? rules.dispatch() : hook)
                .toList();
    }

    /** Parses each chain once for all clients, and keeps it no longer. */
    private Function<String, List<List<Step>>> chains(Destination to) {
        Map<String, List<List<Step>>> parsed = new HashMap<>();
        return chain -> parsed.computeIfAbsent(chain, name -> rules.rules(name, to));
    }
}

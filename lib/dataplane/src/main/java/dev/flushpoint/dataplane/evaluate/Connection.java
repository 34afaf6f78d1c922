package dev.flushpoint.dataplane.evaluate;

import com.google.common.collect.Lists;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Outcome;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where one kind of client's new connections to one destination end. */
final class Connection {
    private final RuleSet rules;
    private final Postrouting postrouting;
    private final Function<String, List<List<Step>>> chains;
    private final PacketWalk walk;
    private final Set<InetSocketAddress> reached = new HashSet<>();
    private final List<PacketWalk.Ending> translated = new ArrayList<>();
    private final List<PacketWalk.Ending> untranslated = new ArrayList<>();
    private final Set<InetSocketAddress> masqueraded = new HashSet<>();
    private final Set<InetSocketAddress> sticky = new HashSet<>();
    private AddressRanges admitted;
    private boolean anyAffinity;
    private @Nullable String unknownRule;

    /** @param chains the rule set's chains for this destination */
    Connection(
            RuleSet rules,
            Postrouting postrouting,
            Function<String, List<List<Step>>> chains,
            List<String> hooks,
            Client client,
            Destination to) {
        this.rules = rules;
        this.postrouting = postrouting;
        this.chains = chains;
        admitted = AddressRanges.nobody(IpFamily.of(to.address()));
        walk = new PacketWalk(chains, hooks, Packet.of(client, to));
        walk.endings().forEach(this::add);
    }

    private void add(PacketWalk.Ending ending) {
        Packet packet = ending.packet();
        anyAffinity |= packet.foundIn() != null || packet.addedTo() != null;
        if (ending.step() instanceof Step.Unknown(String rule)) {
            unknownRule = rule;
        } else if (packet.foundIn() != null) {
            if (packet.translated() && packet.foundIn().equals(packet.addedTo())) {
                sticky.add(packet.target());
            }
        } else if (packet.translated()) {
            if (translated.isEmpty()
                    || !packet.sources().equals(translated.getLast().packet().sources())) {
                admitted = admitted.with(packet.sources());
            }
            translated.add(ending);
            reached.add(packet.target());
            leave(packet);
        } else {
            untranslated.add(ending);
        }
    }

    private void leave(Packet packet) {
        Step last = postrouting.of(packet, chains);
        if (last == Step.Verdict.MASQUERADE) {
            masqueraded.add(packet.target());
        } else if (last instanceof Step.Unknown(String rule)) {
            unknownRule = rule;
        }
    }

    Optional<String> unknownRule() {
        return Optional.ofNullable(unknownRule);
    }

    /** Whether every connection passes without a rule acting on it. */
    boolean untouched() {
        return unknownRule == null && outcome().untouched();
    }

    Outcome outcome() {
        Set<InetSocketAddress> backends = Set.copyOf(reached);
        Outcome.Affinity affinity = sticky.containsAll(backends) ? Outcome.Affinity.ALL : Outcome.Affinity.SOME;
        return new Outcome(
                backends,
                masqueraded.size() == backends.size() ? backends : Set.copyOf(masqueraded),
                anyAffinity ? affinity : Outcome.Affinity.NONE,
                admitted,
                Set.copyOf(Lists.transform(untranslated, Connection::fate)),
                untranslated.stream()
                        .anyMatch(ending ->
                                !admitted.without(ending.packet().sources()).equals(admitted)));
    }

    private static Outcome.Fate fate(PacketWalk.Ending ending) {
        return switch (ending.step()) {
            case Step.Verdict.REJECT -> Outcome.Fate.REJECTED;
            case Step.Verdict.DROP -> Outcome.Fate.DROPPED;
            default -> Outcome.Fate.PASSED;
        };
    }

    /** Each backend's share of the new clients from one source address that is let in. */
    Map<InetSocketAddress, Double> shares() {
        Map<InetSocketAddress, Double> shares = new LinkedHashMap<>();
        translated.stream()
                .filter(ending -> ending.packet()
                        .sources()
                        .equals(translated.getFirst().packet().sources()))
                .forEach(ending -> shares.merge(ending.packet().target(), ending.share(), Double::sum));
        return shares;
    }

    /** The chains and maps on the way and, unless that leads to a backend, how it ends. */
    List<String> steps() {
        Stream<String> way = walk.passed().stream()
                .flatMap(step -> step instanceof Step.MapLookup lookup
                        ? Stream.of("map " + lookup.map())
                        : rules.describe(((Step.Jump) step).chain()).stream())
                .distinct();
        return Stream.concat(way, end().stream()).toList();
    }

    private Optional<String> end() {
        if (unknownRule != null) {
            return Optional.of("a rule that is not understood: " + unknownRule);
        }
        if (!translated.isEmpty()) {
            return Optional.empty();
        }
        PacketWalk.Ending last = untranslated.stream()
                .min(Comparator.comparing(Connection::fate))
                .orElseThrow();
        return Optional.of(
                switch (fate(last)) {
                    case REJECTED -> "rejected in " + last.chain();
                    case DROPPED -> "dropped in " + last.chain();
                    case PASSED -> "no rule translates it";
                });
    }
}

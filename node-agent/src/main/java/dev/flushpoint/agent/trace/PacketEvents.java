package dev.flushpoint.agent.trace;

import com.google.common.collect.Iterables;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.NftFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.trace.FoundRule;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.LegacyCounters;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TracedPacket;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The events of one packet in one network namespace. There is at least one. */
record PacketEvents(TracedNamespace namespace, Direction direction, List<TraceEvent> events) {

    TracedPacket first() {
        return events.getFirst().packet();
    }

    TracedPacket last() {
        return events.getLast().packet();
    }

    /** The last of the trace table's own events, which tells how far the packet got. */
    Optional<TraceEvent> lastCheckpoint() {
        return events.reversed().stream().filter(TraceEvent::own).findFirst();
    }

    /** The hook that the packet entered and never left. */
    Optional<Hook> unfinishedHook() {
        return lastCheckpoint()
                .flatMap(event -> Stream.of(Hook.values()).filter(event::starts).findFirst());
    }

    boolean lastFinished(Hook hook) {
        return lastCheckpoint().filter(event -> event.ends(hook)).isPresent();
    }

    /** Whether the packet entered this hook of the IP stack, and not only a bridge's. */
    boolean entered(Hook hook) {
        return events.stream().anyMatch(event -> event.starts(hook) && !event.bridged());
    }

    /** Whether the packet only crossed a bridge, and met no IP rule. */
    boolean onlyBridged() {
        return Stream.of(Hook.values()).noneMatch(this::entered);
    }

    /** The interface by which the packet entered the IP stack, or 0 if it was sent from this namespace. */
    int arrivedOn() {
        return events.stream()
                .filter(event -> event.family() == NftFamily.inet)
                .findFirst()
                .orElse(events.getFirst())
                .packet()
                .in();
    }

    /** The packet as the routing decision saw it: after DNAT, and before SNAT. */
    TracedPacket asRouted() {
        return events.stream()
                .filter(event -> event.starts(Hook.postrouting) && !event.bridged())
                .map(TraceEvent::packet)
                .findFirst()
                .orElse(last());
    }

    /** The nftables and iptables-nft rules that matched with this verdict, the latest first. Each is read on demand. */
    Stream<FoundRule> rules(TraceEvent.Verdict verdict) {
        return events.reversed().stream()
                .filter(event -> !event.own() && event.handle() != 0 && event.verdict() == verdict)
                .map(namespace.rules::of);
    }

    List<LegacyCounters.Match> legacyMatches(Hook hook) {
        return namespace.legacyMatches(hook, forms(hook));
    }

    Stream<FoundRule> reachableLegacyRules() {
        return Stream.of(Hook.values())
                .filter(this::entered)
                .flatMap(hook -> namespace.reachableLegacyRules(hook, forms(hook)));
    }

    private List<LegacyCounters.Form> forms(Hook hook) {
        IntFunction<String> name = index -> index == 0 ? "" : namespace.stack.linkName(index);
        return events.stream()
                .filter(event -> !event.bridged() && (event.starts(hook) || event.ends(hook)))
                .map(TraceEvent::packet)
                .map(packet ->
                        new LegacyCounters.Form(packet.flow(), name.apply(packet.in()), name.apply(packet.out())))
                .toList();
    }

    /** The jumps through which the packet came to the chain of its last event. */
    List<FoundRule> lastJumps() {
        List<TraceEvent> open = new ArrayList<>();
        for (TraceEvent event : events) {
            int returnedTo = Iterables.indexOf(
                    open,
                    jump -> !jump.table().equals(event.table()) || jump.chain().equals(event.chain()));
            open.subList(returnedTo < 0 ? open.size() : returnedTo, open.size()).clear();
            if (event.verdict() == TraceEvent.Verdict.JUMP) {
                open.add(event);
            }
        }
        return open.stream().map(namespace.rules::of).toList();
    }

    /** The last hook of the IP stack, or of a bridge, that the packet entered. */
    Optional<Hook> lastHook() {
        return events.reversed().stream()
                .flatMap(event -> Stream.of(Hook.values()).filter(event::starts))
                .findFirst();
    }

    /** The matches in every hook that the packet entered. */
    Stream<LegacyCounters.Match> legacyMatches() {
        return Stream.of(Hook.values()).filter(this::entered).flatMap(hook -> legacyMatches(hook).stream());
    }

    /** The latest rule of either kind that has one of these words, such as a target's name. */
    Optional<FoundRule> ruleWith(TraceEvent.Verdict verdict, String words) {
        return rule(rule -> rule.has(words), verdict);
    }

    Optional<FoundRule> rule(Predicate<FoundRule> which, TraceEvent.Verdict... verdicts) {
        return Stream.of(verdicts)
                .flatMap(this::rules)
                .filter(which)
                .findFirst()
                .or(() -> legacyMatches()
                        .map(LegacyCounters.Match::rule)
                        .filter(which)
                        .findFirst());
    }

    /** The interfaces, hooks and changes of address, for people. */
    List<String> steps() {
        List<String> steps = new ArrayList<>();
        if (first().in() != 0) {
            steps.add("in " + namespace.stack.linkName(first().in()));
        }
        Tuple flow = first().flow();
        for (TraceEvent event : events) {
            Tuple now = event.packet().flow();
            if (!now.destination().equals(flow.destination())) {
                steps.add("DNAT to " + Frontend.format(now.destination()));
            }
            if (!now.source().equals(flow.source())) {
                steps.add("SNAT to " + Frontend.format(now.source()));
            }
            flow = now;
            Stream.of(Hook.values())
                    .filter(hook -> event.starts(hook) && (!event.bridged() || (onlyBridged() && hook == Hook.forward)))
                    .forEach(hook -> steps.add(event.bridged() ? "bridged" : hook.name()));
        }
        return steps;
    }
}

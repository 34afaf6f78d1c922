package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;
import static java.util.function.Predicate.not;

import com.google.common.collect.Sets;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The attempts that one client has made at several addresses, and their counts. */
public final class AttemptLog {
    /** Chance leaves out a backend that is due so many connections once in 20,000 times. */
    private static final int OFTEN = 10;

    private final Map<ProbeTarget, List<Attempt>> byTarget = new LinkedHashMap<>();
    private final long start = System.nanoTime();

    public synchronized void add(ProbeTarget target, Attempt attempt) {
        byTarget.computeIfAbsent(target, _ -> new ArrayList<>()).add(attempt);
    }

    public synchronized int failed(ProbeTarget target) {
        return failures(byTarget.getOrDefault(target, List.of()));
    }

    private static int failures(List<Attempt> attempts) {
        return (int) attempts.stream().filter(AttemptLog::failed).count();
    }

    /** A backend that is not known may have joined since the routes were read, so its answer is no loss. */
    private static boolean failed(Attempt attempt) {
        return attempt.outcome().failed() && attempt.outcome() != Outcome.WRONG_RESPONDER;
    }

    public synchronized boolean alwaysFailed(ProbeTarget target) {
        return failed(target) == byTarget.getOrDefault(target, List.of()).size();
    }

    /**
     * The target's last failure if failures are to count, and else its last answer from an unknown backend, or its last
     * success.
     */
    public synchronized PodProbe result(ProbeTarget target, boolean failuresCount) {
        List<Attempt> all = requireNonNull(byTarget.get(target));
        Attempt shown = Stream.<Predicate<Attempt>>of(
                        attempt -> failuresCount && failed(attempt),
                        attempt -> attempt.outcome() == Outcome.WRONG_RESPONDER,
                        not(AttemptLog::failed))
                .flatMap(which -> all.reversed().stream().filter(which))
                .findFirst()
                .orElse(all.getLast());
        return target.result(shown).counted(all.size(), failed(target));
    }

    /**
     * Counts the attempts at some addresses. The shares by backend also have those at the backends' own.
     *
     * @param secondsOfAShare the length of each interval
     */
    public synchronized Attempts count(PodProbe.Destination to, Collection<ProbeTarget> counted, int secondsOfAShare) {
        List<Attempt> all = counted.stream()
                .flatMap(target -> byTarget.getOrDefault(target, List.of()).stream())
                .toList();
        Map<String, List<Attempt>> backends = new TreeMap<>();
        byTarget.forEach((target, attempts) -> {
            if (target.to() == PodProbe.Destination.Backend || counted.contains(target)) {
                Optional<String> untranslated = target.to() == PodProbe.Destination.Backend
                        ? Optional.of(Frontend.format(target.address()))
                        : whereTheOthersWent(target, attempts);
                attempts.forEach(attempt -> attempt.backend()
                        .filter(_ -> target.to() != PodProbe.Destination.Backend)
                        .map(Frontend::format)
                        .or(() -> untranslated.filter(
                                _ -> failed(attempt) || target.to() == PodProbe.Destination.Backend))
                        .ifPresent(backend -> backends.computeIfAbsent(backend, _ -> new ArrayList<>())
                                .add(attempt)));
            }
        });
        return new Attempts(
                to,
                all.size(),
                failures(all),
                shares(backends),
                shares(grouped(
                        all.stream().filter(attempt -> attempt.sourcePort != 0),
                        attempt -> attempt.sourcePort,
                        Attempts.PORTS_OF_A_SHARE)),
                shares(grouped(
                        all.stream(),
                        attempt -> TimeUnit.NANOSECONDS.toSeconds(attempt.startNanos - start),
                        secondsOfAShare)));
    }

    /**
     * Conntrack keeps no entry of a connection that is refused, or dropped on this node, so its backend is not known.
     * If every backend but one was reached many times, and about its share failed so, they went to that one.
     */
    private static Optional<String> whereTheOthersWent(ProbeTarget target, List<Attempt> attempts) {
        List<InetSocketAddress> reached =
                attempts.stream().flatMap(attempt -> attempt.backend().stream()).toList();
        Set<InetSocketAddress> never = Sets.difference(target.backends(), Set.copyOf(reached));
        int each = reached.size() / Math.max(1, target.backends().size() - 1);
        boolean certain = never.size() == 1 && each >= OFTEN && attempts.size() - reached.size() >= each / 2;
        return certain
                ? never.stream().findFirst().map(Frontend::format)
                : Optional.of(Attempts.UNKNOWN_BACKEND)
                        .filter(_ -> !target.backends().isEmpty());
    }

    private static Map<Long, List<Attempt>> grouped(Stream<Attempt> attempts, ToLongFunction<Attempt> value, int step) {
        return attempts.collect(Collectors.groupingBy(
                attempt -> value.applyAsLong(attempt) / step * step, TreeMap::new, Collectors.toList()));
    }

    private static List<Attempts.Share> shares(Map<?, List<Attempt>> groups) {
        return groups.entrySet().stream()
                .map(group -> new Attempts.Share(
                        group.getKey().toString(),
                        group.getValue().size(),
                        failures(group.getValue()),
                        Durations.median(group.getValue().stream()
                                .filter(not(AttemptLog::failed))
                                .mapToLong(attempt -> attempt.latencyNanos / 1_000))))
                .toList();
    }
}

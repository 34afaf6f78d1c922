package dev.flushpoint.agent.inspect;

import static java.util.function.Predicate.not;

import com.google.common.collect.Maps;
import dev.flushpoint.agent.probe.AttemptLog;
import dev.flushpoint.agent.probe.MarkedFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.dataplane.packet.Marker;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts handshakes, or DNS queries, from one place. Each address gets a few, and the one that the client uses gets
 * enough to show a small loss.
 *
 * @param client null for the node's own network
 */
record AddressProber(@Nullable PodNetwork client, Marker marker, String domain) {
    private static final int AT_A_BACKEND = 3;
    /** The rules pick a backend at random. Up to eight backends, this misses a given one once in 3,000 times. */
    private static final int FOR_EACH_CHOICE = 8;

    private static final int MOST_AT_FIRST = 64;
    /** Any network loses a packet now and then. */
    private static final int FAILURES_OF_A_FAULT = 3;

    private static final Duration INTERVAL = Duration.ofMillis(1);
    private static final int PER_SECOND_WHILE_WATCHING = 40;
    private static final int MOST_INTERVALS = 30;
    private static final List<Destination> USED_FIRST = List.of(
            Destination.ClusterIP,
            Destination.LoadBalancer,
            Destination.NodePort,
            Destination.HealthCheck,
            Destination.Backend,
            Destination.DNS);

    /** @param attempts empty if there was no address */
    record Counted(Map<ProbeTarget, PodProbe> probes, Optional<Attempts> attempts) {}

    /**
     * Returns when the last attempt has ended.
     *
     * @param seconds how long to go on; 0 to send as fast as is harmless
     * @param progress receives a source of the counts so far
     */
    Counted count(List<ProbeTarget> targets, int attempts, int seconds, Consumer<Supplier<Attempts>> progress) {
        if (targets.isEmpty()) {
            return new Counted(Map.of(), Optional.empty());
        }
        Destination used = Collections.min(
                targets.stream().map(ProbeTarget::to).toList(), Comparator.comparingInt(USED_FIRST::indexOf));
        Set<ProbeTarget> main = targets.stream()
                .filter(target -> target.to() == used)
                .limit(used == Destination.DNS ? 1 : targets.size())
                .collect(Collectors.toCollection(LinkedHashSet::new));
        AttemptLog log = new AttemptLog();
        Supplier<Attempts> counts = () -> log.count(used, main, Math.max(1, Math.ceilDiv(seconds, MOST_INTERVALS)));
        progress.accept(counts);
        List<ProbeTarget> first = IntStream.range(0, MOST_AT_FIRST)
                .boxed()
                .flatMap(round -> targets.stream().filter(target -> round < atFirst(target)))
                .toList();
        send(first, first.size(), INTERVAL, log);
        // Nothing is learned by sending more to an address that never answers, unless that may change.
        List<ProbeTarget> alive =
                seconds == 0 && main.stream().allMatch(log::alwaysFailed) ? List.of() : List.copyOf(main);
        int more = Math.max(attempts - counts.get().sent(), seconds * PER_SECOND_WHILE_WATCHING);
        send(alive, more, seconds == 0 ? INTERVAL : Duration.ofSeconds(seconds).dividedBy(more), log);
        IntSupplier scattered = () -> targets.stream()
                .filter(not(log::alwaysFailed))
                .mapToInt(log::failed)
                .sum();
        if (scattered.getAsInt() > 0 && scattered.getAsInt() < FAILURES_OF_A_FAULT) {
            send(
                    Stream.concat(
                                    alive.stream(),
                                    targets.stream()
                                            .filter(target -> log.failed(target) > 0 && !log.alwaysFailed(target)))
                            .distinct()
                            .toList(),
                    Math.max(attempts, MOST_AT_FIRST),
                    INTERVAL,
                    log);
        }
        boolean fault = scattered.getAsInt() >= FAILURES_OF_A_FAULT;
        return new Counted(Maps.toMap(targets, target -> log.result(target, fault)), Optional.of(counts.get()));
    }

    private static int atFirst(ProbeTarget target) {
        return target.to() == Destination.Backend
                ? AT_A_BACKEND
                : FOR_EACH_CHOICE * Math.max(1, target.backends().size());
    }

    private void send(List<ProbeTarget> targets, int attempts, Duration interval, AttemptLog log) {
        if (!targets.isEmpty() && attempts > 0) {
            MarkedFlow.InTurn flows = new MarkedFlow.InTurn(targets.stream()
                    .map(target -> flow(target, MarkedFlow.Kind.HANDSHAKE, false))
                    .toList());
            Prober.send(
                    client,
                    List.of(flows),
                    Schedule.counted(attempts, interval, Schedule.TIMEOUT),
                    attempt -> log.add(flows.of(attempt).target(), attempt));
        }
    }

    /** A connection with a small and a full-size segment. It has failed when two such have. */
    PodProbe transfer(ProbeTarget target, boolean echoed) {
        MarkedFlow flow = flow(target, MarkedFlow.Kind.TRANSFER, echoed);
        PodProbe first = flow.send(client, Schedule.once(Schedule.TIMEOUT));
        return first.result() == PodProbe.Result.DataLost
                ? flow.send(client, Schedule.untilFailure(FOR_EACH_CHOICE / 2))
                : first;
    }

    /** Empty if the connection did not open. */
    Optional<KernelAccount.Idle> holdIdle(ProbeTarget target, Duration time) {
        PodProbe held = flow(target, MarkedFlow.Kind.IDLE, false).send(client, Schedule.once(time));
        boolean lost = held.result() == PodProbe.Result.DataLost;
        return Optional.of(new KernelAccount.Idle(time.toSeconds(), lost, held.bothWays() == null))
                .filter(_ -> lost || held.result() == PodProbe.Result.Answered);
    }

    private MarkedFlow flow(ProbeTarget target, MarkedFlow.Kind kind, boolean echoed) {
        return new MarkedFlow(target, kind, marker, domain, echoed);
    }
}

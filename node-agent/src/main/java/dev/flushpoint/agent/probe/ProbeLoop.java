package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Sends the flows of one client on one schedule, from one thread. Every probe of the agent goes through here. */
final class ProbeLoop {
    private static final long LONGEST_WAIT = Duration.ofMillis(20).toNanos();
    private static final long POLL = Duration.ofMillis(2).toNanos();
    /** A longer iteration was a pause. A pause does not age the attempts, whose answers may be waiting unread. */
    private static final long MAX_ITERATION = Duration.ofMillis(30).toNanos();

    private final List<Sent> flows;
    private final Schedule schedule;
    private final @Nullable String httpPath;
    private final long interval;
    private volatile boolean stopped;
    private volatile boolean expired;
    private long activeNanos;
    private int round;

    /** @param results receives the flow's attempts once they have ended, in the order of their start */
    record Sent(Flow flow, Consumer<Attempt> results) {}

    private record ActiveFlow(Sent sent, Probe probe, Deque<Attempt> inFlight) {}

    ProbeLoop(List<Sent> flows, Schedule schedule, @Nullable String httpPath) {
        this.flows = flows;
        this.schedule = schedule;
        this.httpPath = httpPath;
        interval = schedule.interval().toNanos();
    }

    /** Starts no more attempts. Those in flight run to their end. */
    void stop() {
        stopped = true;
    }

    /** Whether the loop stopped by itself. Pauses of the agent do not count towards its lifetime. */
    boolean expired() {
        return expired;
    }

    private boolean starting() {
        expired = activeNanos >= schedule.lifetime().toNanos();
        return !stopped && !expired && round < schedule.most();
    }

    /**
     * Returns when the last attempt has ended. The caller must be on the node's network.
     *
     * @param pod null to send from the node's own network as the agent's user
     */
    void run(@Nullable PodNetwork pod) {
        try (Sockets sockets = new Sockets()) {
            List<ActiveFlow> active = flows.stream()
                    .map(sent -> new ActiveFlow(
                            sent, probe(sent.flow, sockets, pod == null || pod.host()), new ArrayDeque<>()))
                    .toList();
            Supplier<Boolean> work = () -> {
                try {
                    drive(active, sockets);
                    return true;
                } catch (IOException e) {
                    throw new SystemException("send a probe", e);
                } finally {
                    active.forEach(each -> each.probe.close());
                }
            };
            var _ = pod == null ? work.get() : pod.call(work);
        } catch (IOException e) {
            throw new SystemException("open a socket", e);
        }
    }

    private Probe probe(Flow flow, Sockets sockets, boolean onHost) {
        Duration timeout = schedule.timeout();
        return switch (flow) {
            case MarkedFlow marked -> new MarkedProbe(new MarkedFlow.InTurn(List.of(marked)), sockets, timeout, onHost);
            case MarkedFlow.InTurn several -> new MarkedProbe(several, sockets, timeout, onHost);
            case HttpFlow get -> new HttpProbe(get, sockets);
            case ProbePath path ->
                switch (path.flow()) {
                    case NewTCP -> new ConnectProbe(path, sockets, timeout, null);
                    case HTTP -> new ConnectProbe(path, sockets, timeout, httpPath);
                    case HeldTCP -> new StreamProbe(path, sockets, timeout);
                    case KeepAlive -> new KeepAliveProbe(path, sockets, timeout, requireNonNull(httpPath));
                    case UDP -> new DatagramProbe(path, sockets);
                    case NewUDP, OneWayUDP -> new NewDatagramProbe(path, sockets, timeout);
                };
        };
    }

    private void drive(List<ActiveFlow> active, Sockets sockets) throws IOException {
        long due = System.nanoTime();
        long last = due;
        boolean inTurn = interval == 0;

        while (starting() || busy(active)) {
            if (inTurn ? !busy(active) : last - due >= 0) {
                for (ActiveFlow each : starting() ? active : List.<ActiveFlow>of()) {
                    if (!(each.sent.flow instanceof ProbePath path)
                            || path.enabled().getAsBoolean()) {
                        Attempt attempt = new Attempt(round, System.nanoTime(), activeNanos);
                        each.inFlight.add(attempt);
                        each.probe.start(attempt);
                    }
                }
                active.forEach(this::settle);
                round++;
                // Attempts that were missed in a pause are skipped, not sent in a burst.
                due += inTurn ? 0 : ((last - due) / interval + 1) * interval;
            }
            sockets.await(inTurn ? POLL : Math.min(due - System.nanoTime(), LONGEST_WAIT));
            long now = System.nanoTime();
            activeNanos += Math.min(now - last, MAX_ITERATION);
            last = now;
            active.forEach(this::settle);
            sockets.forgetFinished();
        }
    }

    private static boolean busy(List<ActiveFlow> active) {
        return active.stream().anyMatch(each -> !each.inFlight.isEmpty());
    }

    private void settle(ActiveFlow active) {
        active.probe.expire(activeNanos);
        long timeout = schedule.timeout().toNanos() * active.probe.timeoutsAllowed();
        for (Attempt attempt = active.inFlight.peek(); attempt != null; attempt = active.inFlight.peek()) {
            if (activeNanos - attempt.startActiveNanos >= timeout) {
                attempt.end(Outcome.TIMEOUT);
            }
            if (attempt.outcome == null) {
                return;
            }
            boolean late = attempt.outcome == Outcome.SUCCESS && attempt.latencyNanos > timeout + MAX_ITERATION;
            if (attempt.outcome != Outcome.UNOBSERVED && !late) {
                active.sent.results.accept(attempt);
                if (schedule.last().test(attempt)) {
                    stop();
                }
            }
            active.inFlight.remove();
        }
    }
}

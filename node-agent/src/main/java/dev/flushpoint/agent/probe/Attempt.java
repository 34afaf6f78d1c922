package dev.flushpoint.agent.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One attempt of a flow. Only its first outcome is kept. */
public final class Attempt {
    /** Its place among its flow's attempts, from 0. */
    final int number;

    final long startNanos;
    /** The start on the loop's clock that excludes pauses of the agent. */
    final long startActiveNanos;

    @Nullable
    Outcome outcome;

    long latencyNanos;

    // Only a marked flow sets these. PodProbe describes them.
    @Nullable
    InetSocketAddress backend;

    @Nullable
    String error;

    @Nullable
    Integer fullSize;

    @Nullable
    Boolean bothWays;

    int sourcePort;

    /** Only an HTTP flow sets this. */
    @Nullable
    Requests request;

    /** The error for which the kernel would not send a marked flow's packet, or 0. */
    int errno;

    Attempt(int number, long startNanos, long startActiveNanos) {
        this.number = number;
        this.startNanos = startNanos;
        this.startActiveNanos = startActiveNanos;
    }

    public int number() {
        return number;
    }

    public Outcome outcome() {
        return requireNonNull(outcome);
    }

    /** Where NAT sent a marked flow. Empty if nothing translated its address. */
    public Optional<InetSocketAddress> backend() {
        return Optional.ofNullable(backend);
    }

    /** How an HTTP flow's attempt ended. */
    public Requests request() {
        return requireNonNull(request);
    }

    /** Whether nothing was sent because the kernel found no source port. TCP and UDP say so with different errors. */
    public boolean noSourcePort() {
        return errno == SystemException.EADDRNOTAVAIL || errno == SystemException.EAGAIN;
    }

    void end(Outcome reached) {
        end(reached, System.nanoTime());
    }

    void end(Outcome reached, long atNanos) {
        if (outcome == null) {
            outcome = reached;
            latencyNanos = atNanos - startNanos;
        }
    }
}

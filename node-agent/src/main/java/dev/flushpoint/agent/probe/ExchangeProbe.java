package dev.flushpoint.agent.probe;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A probe that opens a socket for each attempt. */
abstract class ExchangeProbe implements Probe {
    private final Set<Exchange> open = new LinkedHashSet<>();

    @Override
    public final void expire(long activeNanos) {
        List.copyOf(open).forEach(exchange -> exchange.poll(activeNanos - exchange.attempt.startActiveNanos));
    }

    @Override
    public void close() {
        List.copyOf(open).forEach(exchange -> exchange.end(Outcome.TIMEOUT));
    }

    /** One attempt and its socket. It is polled from its creation until it ends. */
    abstract class Exchange {
        final Attempt attempt;

        Exchange(Attempt attempt) {
            this.attempt = attempt;
            open.add(this);
        }

        /** @param age the nanoseconds since the attempt started, without the agent's pauses */
        abstract void poll(long age);

        abstract void closeSocket();

        final void end(Outcome outcome) {
            attempt.end(outcome);
            open.remove(this);
            closeSocket();
        }
    }
}

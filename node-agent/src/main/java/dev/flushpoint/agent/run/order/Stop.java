package dev.flushpoint.agent.run.order;

import dev.flushpoint.api.run.Ending;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The request that a run end early. The first reason stands. */
public final class Stop {
    private final CompletableFuture<Ending> requested = new CompletableFuture<>();

    /** Unwinds a run that is not holding a fault. */
    public static final class Requested extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    public void request(Ending ending) {
        requested.complete(ending);
    }

    public Optional<Ending> ending() {
        return Optional.ofNullable(requested.getNow(null));
    }

    public void check() {
        if (requested.isDone()) {
            throw new Requested();
        }
    }
}

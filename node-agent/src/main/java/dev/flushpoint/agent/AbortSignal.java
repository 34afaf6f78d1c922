package dev.flushpoint.agent;

import dev.flushpoint.api.run.Termination;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The request that a run end early. The first reason stands. */
public final class AbortSignal {
    private final CompletableFuture<Termination> requested = new CompletableFuture<>();

    /** Unwinds a run that is not holding a fault. */
    public static final class Requested extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    public void request(Termination ending) {
        requested.complete(ending);
    }

    public Optional<Termination> ending() {
        return Optional.ofNullable(requested.getNow(null));
    }

    public void check() {
        if (requested.isDone()) {
            throw new Requested();
        }
    }
}

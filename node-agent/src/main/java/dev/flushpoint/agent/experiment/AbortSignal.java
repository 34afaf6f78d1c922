package dev.flushpoint.agent.experiment;

import dev.flushpoint.api.run.Termination;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A request to end a run early. Only the first reason is kept. */
public final class AbortSignal {
    private final CompletableFuture<Termination> requested = new CompletableFuture<>();

    /** Unwinds a run that is not holding a fault. */
    public static final class Requested extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    public void request(Termination termination) {
        requested.complete(termination);
    }

    public Optional<Termination> termination() {
        return Optional.ofNullable(requested.getNow(null));
    }

    public void check() {
        if (requested.isDone()) {
            throw new Requested();
        }
    }
}

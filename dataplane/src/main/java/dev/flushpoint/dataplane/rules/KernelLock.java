package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * The only way to apply an {@link RuleChange}. Two merges at the same time could both add a missing rule, so each edit is
 * worked out and applied under one lock. The lock covers the agent's threads and, through a file, the dead man's
 * switch. Never wait for kube-proxy or the API server while holding it.
 */
public final class KernelLock {
    /** Longer than a restore of the largest cluster takes. A process that holds the lock for longer is taken to be frozen. */
    private static final Duration TAKEOVER = Duration.ofSeconds(45);

    private final Path file;
    private final MonotonicClock clock;
    private boolean held;

    /** @param folder the agent's state folder on the host */
    public KernelLock(Path folder, MonotonicClock clock) {
        this.clock = clock;
        file = folder.resolve("restore.lock");
    }

    /** Works out an edit and applies it, stopping at the first part that fails. */
    public void apply(Supplier<RuleChange> change) {
        whileHeld(() -> change.get().apply());
    }

    /** For repairs, where one part's failure must not leave the others undone. Throws the first failure at the end. */
    public void applyAllItCan(Supplier<RuleChange> change) {
        whileHeld(() -> change.get().applyAllItCan());
    }

    /** The work also runs if the file cannot be locked, as on a full disk: restoring matters more. */
    public synchronized void whileHeld(Runnable work) {
        if (held) {
            work.run();
            return;
        }
        held = true;
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            clock.until(TAKEOVER, () -> tryLock(channel));
            work.run();
        } catch (IOException e) {
            work.run();
        } finally {
            held = false;
        }
    }

    private static boolean tryLock(FileChannel channel) {
        try {
            return channel.tryLock() != null;
        } catch (IOException unsupported) {
            return true;
        }
    }
}

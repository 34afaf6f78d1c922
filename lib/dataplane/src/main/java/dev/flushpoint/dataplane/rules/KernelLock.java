package dev.flushpoint.dataplane.rules;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * The only way to apply a {@link RuleChange}. Two merges at once could both add a missing rule, so each change is
 * computed and applied under this lock. The lock covers the agent's threads and, through a file, the dead man's switch.
 * Never wait for kube-proxy or the API server while holding the lock.
 */
public final class KernelLock {
    /** Longer than the largest cluster's restore. After this long, the lock's holder is assumed to be frozen. */
    private static final Duration TAKEOVER = Duration.ofSeconds(45);

    private final Path file;
    private final MonotonicClock clock;
    private boolean held;

    /** @param folder the agent's state folder on the host */
    public KernelLock(Path folder, MonotonicClock clock) {
        this.clock = clock;
        file = folder.resolve("restore.lock");
    }

    /** Computes a change and applies it, stopping at the first part that fails. */
    public void apply(Supplier<RuleChange> change) {
        whileHeld(() -> change.get().apply());
    }

    /** Applies every part even if some fail, as a repair must. Throws the first failure at the end. */
    public void applyAllItCan(Supplier<RuleChange> change) {
        whileHeld(() -> change.get().applyAllItCan());
    }

    /** The work also runs if the file cannot be locked, as on a full disk, because restoring matters more. */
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

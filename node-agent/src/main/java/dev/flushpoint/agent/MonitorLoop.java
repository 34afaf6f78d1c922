package dev.flushpoint.agent;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.flushpoint.dataplane.linux.SystemException;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/** Repeats a step on a thread of its own for as long as the agent runs. A step that throws is tried again. */
public final class MonitorLoop {
    /** What a step returns if only {@link #wake} gives it work. */
    public static final Duration UNTIL_WOKEN = Duration.ofDays(1);

    private static final Logger LOG = Logger.getLogger(MonitorLoop.class);
    private static final Backoff AFTER_FAILURE = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

    private final Semaphore woken = new Semaphore(0);
    private final String name;
    private final Supplier<Duration> step;
    private final Consumer<RuntimeException> onFailure;
    private int failures;

    /** @param step returns the longest time to wait before the next */
    public MonitorLoop(String name, Supplier<Duration> step) {
        this(name, step, _ -> {});
    }

    /** @param onFailure reports that what the step watches is not being checked */
    public MonitorLoop(String name, Supplier<Duration> step, Consumer<RuntimeException> onFailure) {
        this.name = name;
        this.step = step;
        this.onFailure = onFailure;
    }

    public void start() {
        Threads.startCritical(name, () -> {
            while (true) {
                var _ = Uninterruptibles.tryAcquireUninterruptibly(woken, runOnce());
                woken.drainPermits();
            }
        });
    }

    /** Ends the wait, or the next one if a step is running. */
    public void wake() {
        woken.release();
    }

    public Duration runOnce() {
        try {
            Duration wait = step.get();
            failures = 0;
            return wait;
        } catch (RuntimeException e) {
            LOG.warnf(
                    failures == 0 && !(e instanceof SystemException || e instanceof KubernetesClientException)
                            ? e
                            : null,
                    "The monitor '%s' failed, and tries again: %s",
                    name,
                    e.toString());
            onFailure.accept(e);
            return AFTER_FAILURE.after(failures++);
        }
    }
}

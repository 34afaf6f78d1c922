package dev.flushpoint.dataplane.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelLockTest {
    @TempDir
    Path folder;

    @Test
    void twoMergesAtOnceAddAMissingRuleOnce() {
        KernelLock lock = new KernelLock(folder, MonotonicClock.SYSTEM);
        List<String> kernel = new CopyOnWriteArrayList<>();
        Runnable merge = () -> lock.applyAllItCan(() -> {
            boolean missing = kernel.isEmpty();
            MonotonicClock.SYSTEM.sleep(Duration.ofMillis(100));
            return missing ? RuleChange.of("a rule", () -> kernel.add("rule")) : RuleChange.NONE;
        });
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            threads.execute(merge);
            threads.execute(merge);
        }
        assertThat(kernel).hasSize(1);
    }

    @Test
    void aRestoreGoesOnWhereTheLockFileCannotBeMade() {
        List<String> kernel = new ArrayList<>();
        new KernelLock(folder.resolve("absent"), MonotonicClock.SYSTEM)
                .apply(() -> RuleChange.of("a rule", () -> kernel.add("rule")));
        assertThat(kernel).hasSize(1);
    }
}

package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.FlushScope;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.RuleChange;
import dev.flushpoint.dataplane.rules.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@Tag("kernel")
@ExtendWith(TestNamespace.class)
class TwoWritersTest {
    private static final RuleStore STORE = RuleStore.IPTABLES_NFT;
    private static final FlushScope HOOKS = FlushScope.of(FlushScope.Kind.Hooks);

    @Test
    void twoProcessesThatRepairAtOnceAddEachHookOnce(@TempDir Path folder) throws IOException, InterruptedException {
        KernelLock lock = new KernelLock(folder, MonotonicClock.SYSTEM);
        STORE.load(STORE.captured(""));
        Snapshot before = STORE.open().read();
        List<String> all = STORE.lines();
        Files.writeString(folder.resolve("dump"), STORE.open().dump());
        lock.apply(() -> before.flush(HOOKS));

        Process other = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        SlowWriter.class.getName(),
                        folder.toString())
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(other.inputReader().readLine()).isEqualTo("planned");
            lock.apply(() -> before.repair(HOOKS));
            assertThat(other.waitFor()).isZero();
        } finally {
            other.destroyForcibly();
        }

        assertThat(STORE.lines()).containsExactlyElementsOf(all);
    }

    /** Plans the same repair, and then waits long enough for a writer that ignores the lock to go first. */
    static final class SlowWriter {
        private SlowWriter() {}

        public static void main(String[] arguments) throws IOException {
            Path folder = Path.of(arguments[0]);
            Snapshot before = STORE.open().load(Files.readString(folder.resolve("dump")));
            new KernelLock(folder, MonotonicClock.SYSTEM).apply(() -> {
                RuleChange repair = before.repair(HOOKS);
                System.out.println(repair.isEmpty() ? "nothing to repair" : "planned");
                MonotonicClock.SYSTEM.sleep(Duration.ofMillis(1_500));
                return repair;
            });
        }
    }
}

package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.ContainerTools;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.Tools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test class before it changes anything, unless the JVM has a network namespace of its own. */
public final class TestNamespace implements BeforeAllCallback {
    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        require();
        // The shell or Maven process that ran unshare is still in the host's namespace.
        requireOtherThan(ProcessHandle.current().parent().orElseThrow().pid());
    }

    private static void require() {
        assertThat(System.getenv("FLUSHPOINT_TEST_NAMESPACE"))
                .as("FLUSHPOINT_TEST_NAMESPACE: run kernel tests with scripts/mvn -Pkernel")
                .isEqualTo("yes");
        try {
            assertThat(Files.readAllLines(Path.of("/proc/self/net/route")))
                    .as("the routes of a new network namespace")
                    .allMatch(line -> line.startsWith("Iface"));
            requireOtherThan(1);
        } catch (AccessDeniedException sandboxed) {
            // Some sandboxes hide PID 1's namespaces. The checks of the routes and of the parent process still apply.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void requireOtherThan(long pid) throws IOException {
        assertThat(Files.readSymbolicLink(Path.of("/proc/self/ns/net")))
                .as("the JVM's network namespace, compared with that of process %d", pid)
                .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/" + pid + "/ns/net")));
    }

    /** This machine's tools, started in the same way as the agent starts kube-proxy's. */
    public static Tools tools() {
        require();
        return new ContainerTools(
                HostProcess.of((int) ProcessHandle.current().pid()).orElseThrow());
    }
}

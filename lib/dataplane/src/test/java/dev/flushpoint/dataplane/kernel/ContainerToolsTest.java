package dev.flushpoint.dataplane.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.linux.ContainerTools;
import dev.flushpoint.dataplane.linux.HostProcess;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Another process's tools, where that process is unlike the lab's kube-proxy. */
@Tag("kernel")
@ExtendWith(TestNamespace.class)
class ContainerToolsTest {
    private final List<Process> started = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void endProcesses() {
        started.forEach(process -> {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        });
    }

    /** Starts a script that prints a line once it is ready. */
    private Process start(String... command) throws IOException {
        Process process = new ProcessBuilder(command).start();
        started.add(process);
        assertThat(process.inputReader().readLine()).isEqualTo("ready");
        return process;
    }

    private static ContainerTools toolsOf(long pid) {
        return new ContainerTools(HostProcess.of((int) pid).orElseThrow());
    }

    private void writeTool() throws IOException {
        Files.writeString(folder.resolve("own-tool"), "#!/bin/sh\necho found\n");
        assertThat(folder.resolve("own-tool").toFile().setExecutable(true)).isTrue();
    }

    @Test
    void anOwnerWithNoPathUsesThatOfItsChild() throws IOException {
        writeTool();
        Process owner = start(
                "env",
                "-i",
                "/bin/sh",
                "-c",
                "PATH=$0 /bin/sh -c 'echo ready; exec /bin/sleep 60'; exit",
                folder.toString());

        try (ContainerTools tools = toolsOf(owner.pid())) {
            assertThat(tools.run("own-tool")).isEqualTo("found\n");
        }
    }

    @Test
    void anOwnerWithNoPathAndNoChildMayKeepItsToolsWhereK3sDoes() throws IOException {
        writeTool();
        Path bin = Files.createDirectories(folder.resolve("bin/aux"));
        Files.move(folder.resolve("own-tool"), bin.resolve("own-tool"));
        Process owner = start(
                "unshare",
                "--mount",
                "sh",
                "-ec",
                "mount -t overlay -o lowerdir=$0/bin:/bin overlay /bin; exec env -i /bin/sh -c 'echo ready; exec env -i /bin/sleep 60'",
                folder.toString());

        try (ContainerTools tools = toolsOf(owner.pid())) {
            assertThat(tools.run("own-tool")).isEqualTo("found\n");
        }
    }

    @Test
    void aDeadContainersToolsStartOnAKernelWithoutCloseRangeAndInheritNoFile() throws Exception {
        Process keeper = start("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", "echo ready; exec sleep 60");
        ProcessHandle owner = keeper.children().findFirst().orElseThrow();
        try (ContainerTools tools = toolsOf(owner.pid());
                var _ = new FileInputStream("/dev/null")) {
            owner.destroyForcibly();
            keeper.waitFor();
            String openFiles =
                    "for fd in $(seq 3 300); do if (exec 2>&-; true <&$fd); then echo $fd; fi; done; echo end";

            FutureTask<String> run = new FutureTask<>(() -> {
                withoutCloseRange();
                return tools.run("bash", "-c", openFiles);
            });
            Thread.ofPlatform().start(run);

            assertThat(run.get()).isEqualTo("end\n");
        }
    }

    /** A seccomp filter by which close_range returns ENOSYS, for this thread and those that it starts. */
    private static void withoutCloseRange() throws Exception {
        long[] program = {
            instruction(0x20, 0, 0),
            instruction(0x15, 1, 436),
            instruction(0x06, 0, 0x50026),
            instruction(0x06, 0, 0x7fff0000)
        };
        Linker linker = Linker.nativeLinker();
        try (Arena arena = Arena.ofConfined()) {
            long filter = arena.allocateFrom(
                            ValueLayout.JAVA_LONG,
                            program.length,
                            arena.allocateFrom(ValueLayout.JAVA_LONG, program).address())
                    .address();
            Object result = linker.downcallHandle(
                            linker.defaultLookup().findOrThrow("prctl"),
                            FunctionDescriptor.of(
                                    ValueLayout.JAVA_INT,
                                    ValueLayout.JAVA_LONG,
                                    ValueLayout.JAVA_LONG,
                                    ValueLayout.JAVA_LONG))
                    .invokeWithArguments(22L, 2L, filter);
            assertThat(result).isEqualTo(0);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    private static long instruction(int code, int skipIfFalse, long value) {
        return code | (long) skipIfFalse << 24 | value << 32;
    }
}

package dev.flushpoint.dataplane.linux;

import java.util.List;

/** A child process that outlives the agent's container. {@link #close} kills the child. */
public final class DetachedProcess implements AutoCloseable {

    private final MemoryFile output = new MemoryFile();
    private final int pid;

    public DetachedProcess(List<String> command) {
        try {
            // The child must hold none of the container's streams, or the runtime would wait for the child.
            pid = Spawn.start(
                    command.getFirst(),
                    command,
                    List.of("LANG=C.UTF-8"),
                    List.of(output, output, output),
                    Spawn.descriptorBound());
        } catch (SystemException e) {
            output.close();
            throw e;
        }
        try {
            HostCgroups.adopt(pid);
        } catch (SystemException e) {
            close();
            throw e;
        }
    }

    /** Takes the calling process out of its parent's session, so that no signal to that group reaches it. */
    public static void leaveSession() {
        Libc.SETSID.call();
    }

    public boolean alive() {
        return HostProcess.of(pid).isPresent();
    }

    /** Everything that the child has printed. */
    public String output() {
        return output.text();
    }

    /** The child is reaped only here, so its pid cannot have passed to another process. */
    @Override
    public void close() {
        try (output) {
            Libc.KILL.call(pid, Libc.SIGKILL);
            Libc.WAITPID.call(pid, 0, 0);
        }
    }
}

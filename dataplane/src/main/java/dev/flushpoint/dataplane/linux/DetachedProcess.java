package dev.flushpoint.dataplane.linux;

import java.util.List;

/** A child that outlives the agent's container. Closing it ends it. */
public final class DetachedProcess implements AutoCloseable {
    private static final int SIGKILL = 9;

    private final MemoryFile output = new MemoryFile();
    private final int pid;

    public DetachedProcess(List<String> command) {
        try {
            // It must hold none of the container's streams, or the runtime would wait for it.
            pid = Spawn.start(command.getFirst(), command, List.of("LANG=C.UTF-8"), List.of(output, output, output));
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

    /** All that it has printed. */
    public String output() {
        return output.text();
    }

    /** It is reaped only here, so its id cannot have passed to another process. */
    @Override
    public void close() {
        try (output) {
            Libc.KILL.call(pid, SIGKILL);
            Libc.WAITPID.call(pid, 0, 0);
        }
    }
}

package dev.flushpoint.agent.run.preflight;

import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.linux.NetworkNamespace;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.run.journal.DeadMansSwitch;
import dev.flushpoint.api.GuardService;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A run that has passed its preflight.
 *
 * @param pod the namespace to probe from as a pod; null in a dry run
 * @param deadMansSwitch null in a dry run
 * @param recheck the guards that are asked again before each injection
 * @param resources closed when the run is over
 */
public record RunResources(
        Task fault,
        KubeProxy proxy,
        List<ProbePath> paths,
        Map<GuardService, List<ProbePath>> guardPaths,
        @Nullable NetworkNamespace pod,
        @Nullable DeadMansSwitch deadMansSwitch,
        Runnable recheck,
        Deque<Runnable> resources)
        implements AutoCloseable {
    @Override
    public void close() {
        resources.forEach(Runnable::run);
    }
}

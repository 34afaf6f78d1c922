package dev.flushpoint.agent.fault.rollout;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.fault.FaultContext;
import dev.flushpoint.agent.fault.FaultKind;
import dev.flushpoint.agent.fault.Task;
import dev.flushpoint.agent.kube.ServiceChangeTracker;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.rollout.RolloutRunSpec;
import dev.flushpoint.api.run.NodeRunSpec;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The agent's side of a RolloutExperiment. */
@AutoService(FaultKind.class)
public final class RolloutFaultKind implements FaultKind {
    @Override
    public Class<RolloutRunSpec> specType() {
        return RolloutRunSpec.class;
    }

    /** Probes from the host only. Where there is HTTP to send, it is also sent on kept-alive connections. */
    @Override
    public List<ProbePath> paths(
            NodeRunSpec spec, ServiceChangeTracker services, Function<String, List<InetAddress>> nodePortAddresses) {
        List<ProbePath> paths = new ArrayList<>();
        for (ProbePath path : services.paths(spec, List.of())) {
            if (path.from() == ProbeResult.From.Host) {
                // Without backends the control probe would fail, and the rollout's outage would be blamed on them.
                paths.add(path.counts() ? path : path.onlyWhile(services::hasUsableBackend));
                if (path.counts() && path.flow() == ProbeResult.Flow.HTTP) {
                    paths.add(new ProbePath(
                            path.from(), path.to(), ProbeResult.Flow.KeepAlive, path.family(), path.target()));
                }
            }
        }
        return paths;
    }

    @Override
    public Task preflight(FaultContext context) {
        return new RolloutTask(requireNonNull(context.spec().rollout()), context);
    }
}

package dev.flushpoint.agent.experiment.fault.churn;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.ServiceChangeTracker;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.api.churn.ChurnRunSpec;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.rules.Difference;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;

/** The agent's side of a ServiceChurnExperiment. */
@AutoService(FaultKind.class)
public final class ChurnFaultKind implements FaultKind {
    @Override
    public Class<ChurnRunSpec> specType() {
        return ChurnRunSpec.class;
    }

    /** Probes from the host only, since a node that only observes gets no probe pod. */
    @Override
    public List<ProbePath> paths(
            NodeRunSpec spec, ServiceChangeTracker services, Function<String, List<InetAddress>> nodePortAddresses) {
        return services.paths(List.of()).stream()
                .filter(path -> path.from() == ProbeResult.From.Host)
                .toList();
    }

    @Override
    public Task preflight(FaultContext context) {
        return new ChurnTask(requireNonNull(context.spec().churn()), context);
    }

    @Override
    public boolean explains(NodeRunSpec spec, Incident.Cause cause, Difference difference) {
        return cause == Incident.Cause.ProxyStalled;
    }
}

package dev.flushpoint.agent.experiment.fault.witness;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.PeerRun;
import dev.flushpoint.agent.experiment.fault.ServiceChangeTracker;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.WitnessRunSpec;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;

/** The agent's side of a witness run, on the node that spec.witness names. It only probes, and injects no fault. */
@AutoService(FaultKind.class)
public final class WitnessFaultKind implements FaultKind {
    @Override
    public Class<WitnessRunSpec> specType() {
        return WitnessRunSpec.class;
    }

    @Override
    public List<ProbePath> paths(
            NodeRunSpec spec, ServiceChangeTracker services, Function<String, List<InetAddress>> nodePortAddresses) {
        String faulted = requireNonNull(spec.witnessOf()).node();
        return services.witnessPaths(faulted, nodePortAddresses.apply(faulted));
    }

    @Override
    public Task preflight(FaultContext context) {
        String faultedRun = requireNonNull(context.spec().witnessOf()).run();
        return new WitnessTask(PeerRun.of(context.client(), faultedRun, context.clock()), context.abort());
    }
}

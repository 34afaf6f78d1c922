package dev.flushpoint.agent.experiment.fault.rollout;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.ServiceChangeTracker;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.probe.Outcome;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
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
        for (ProbePath path : oneWayIfUnanswered(services.tcpOrUdpPaths(), spec)) {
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

    /** Many UDP servers never answer, such as those that take metrics or logs. A dry run sends nothing to find out. */
    private static List<ProbePath> oneWayIfUnanswered(List<ProbePath> paths, NodeRunSpec spec) {
        ProbePath control = paths.stream()
                .filter(path -> path.to() == ProbeResult.To.Backend)
                .findFirst()
                .orElseThrow();
        // A refusal counts as an answer, so that the baseline reports it.
        boolean unanswered = control.flow() == ProbeResult.Flow.NewUDP
                && !spec.onlyPlans()
                && Prober.send(
                                null,
                                ProbePath.direct(control.target().get()).withFlow(control.flow()),
                                Schedule.untilSuccess(3, spec.probesOrDefault().timeoutOrDefault()))
                        .stream()
                        .allMatch(attempt -> attempt.outcome() == Outcome.TIMEOUT);
        return unanswered
                ? paths.stream()
                        .map(path -> path.withFlow(ProbeResult.Flow.OneWayUDP))
                        .toList()
                : paths;
    }

    @Override
    public Task preflight(FaultContext context) {
        return new RolloutTask(requireNonNull(context.spec().rollout()), context);
    }
}

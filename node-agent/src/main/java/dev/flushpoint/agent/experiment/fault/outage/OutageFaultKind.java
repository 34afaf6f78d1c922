package dev.flushpoint.agent.experiment.fault.outage;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.outage.OutageRunSpec;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.rules.Difference;
import java.util.Optional;

/** The agent's side of a ProxyOutageExperiment. */
@AutoService(FaultKind.class)
public final class OutageFaultKind implements FaultKind {
    @Override
    public Class<OutageRunSpec> specType() {
        return OutageRunSpec.class;
    }

    @Override
    public Task preflight(FaultContext context) {
        return new OutageTask(requireNonNull(context.spec().outage()), context);
    }

    @Override
    public Optional<Class<? extends UndoRecord>> undoType() {
        return Optional.of(OutageUndo.class);
    }

    @Override
    public Optional<UndoRecord> undoWithoutJournal() {
        return Optional.of((_, _) -> Restorer.of(
                () -> {
                    resumeStoppedProxies();
                    LockHolder.killAll();
                },
                () -> ""));
    }

    /** A stopped kube-proxy cannot answer, so it is recognised by its name and privileges. */
    private static void resumeStoppedProxies() {
        HostProcess.all().stream()
                .filter(process ->
                        process.name().equals("kube-proxy") && process.stopped() && process.administersHostNetwork())
                .forEach(process -> process.signal(HostProcess.Signal.CONT));
    }

    @Override
    public boolean explains(NodeRunSpec spec, Incident.Cause cause, Difference difference) {
        return cause == Incident.Cause.ProxyStalled;
    }
}

package dev.flushpoint.agent.experiment.fault.pressure;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.pressure.PressureRunSpec;
import dev.flushpoint.dataplane.conntrack.ConntrackFiller;
import java.util.Optional;

/** The agent's side of a ConntrackPressure. */
@AutoService(FaultKind.class)
public final class PressureFaultKind implements FaultKind {
    @Override
    public Class<PressureRunSpec> specType() {
        return PressureRunSpec.class;
    }

    @Override
    public Task preflight(FaultContext context) {
        return new PressureTask(requireNonNull(context.spec().pressure()), context);
    }

    @Override
    public Optional<Class<? extends UndoRecord>> undoType() {
        return Optional.of(PressureUndo.class);
    }

    @Override
    public Optional<UndoRecord> undoWithoutJournal() {
        return Optional.of(new PressureUndo(ConntrackFiller.MARK));
    }
}

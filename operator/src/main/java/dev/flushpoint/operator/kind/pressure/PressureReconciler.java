package dev.flushpoint.operator.kind.pressure;

import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.pressure.PressureResult;
import dev.flushpoint.api.pressure.PressureSpec;
import dev.flushpoint.operator.experiment.ExperimentController;
import dev.flushpoint.operator.experiment.ExperimentReconciler;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import jakarta.inject.Singleton;

/** Passes ConntrackPressures to the ExperimentController. */
@Singleton
@ControllerConfiguration(name = "pressure", generationAwareEventProcessing = false)
public final class PressureReconciler extends ExperimentReconciler<PressureSpec, PressureResult, ConntrackPressure>
        implements Reconciler<ConntrackPressure> {
    PressureReconciler(ExperimentController controller) {
        super(controller, ConntrackPressure.class, new PressureKind());
    }
}

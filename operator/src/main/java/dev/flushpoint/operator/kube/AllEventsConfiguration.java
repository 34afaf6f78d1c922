package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.quarkiverse.operatorsdk.runtime.QuarkusConfigurationService;
import io.quarkiverse.operatorsdk.runtime.QuarkusControllerConfiguration;
import java.time.Duration;

/**
 * Makes a controller also see objects that are being deleted, because the reconcilers manage their own finalizers. The
 * Quarkus extension ignores the annotation for this, and accepts only its own configuration class.
 */
public final class AllEventsConfiguration<P extends HasMetadata> extends QuarkusControllerConfiguration<P> {
    /** Reconciles an object again after its retries have run out, as they do in an API outage. */
    private static final Duration MAX_INTERVAL = Duration.ofSeconds(30);

    public AllEventsConfiguration(QuarkusControllerConfiguration<P> own, QuarkusConfigurationService service) {
        super(
                own.getInformerConfig(),
                own.getName(),
                own.isGenerationAware(),
                own.getAssociatedReconcilerClassName(),
                own.getRetry(),
                own.getRateLimiter(),
                MAX_INTERVAL,
                own.getFinalizerName(),
                own.fieldManager(),
                own.getWorkflow(),
                own.getResourceTypeName(),
                own.getResourceClass());
        setParent(service);
    }

    @Override
    public boolean triggerReconcilerOnAllEvents() {
        return true;
    }
}

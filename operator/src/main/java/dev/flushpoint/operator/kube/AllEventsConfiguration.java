package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.quarkiverse.operatorsdk.runtime.QuarkusConfigurationService;
import io.quarkiverse.operatorsdk.runtime.QuarkusControllerConfiguration;
import java.time.Duration;

/**
 * A controller's settings, changed so that it also sees objects that are being deleted: the reconcilers keep their own
 * finalizers. The Quarkus extension drops the annotation that asks for this, and accepts only its own class.
 */
public final class AllEventsConfiguration<P extends HasMetadata> extends QuarkusControllerConfiguration<P> {
    /** Brings an object back after its retries have run out, as they do in an API outage. */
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

package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.api.config.ConfigurationService;
import io.javaoperatorsdk.operator.api.config.informer.InformerConfiguration;
import io.quarkiverse.operatorsdk.runtime.QuarkusControllerConfiguration;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Makes a controller also see objects that are being deleted, because the reconcilers manage their own finalizers. The
 * Quarkus extension ignores the annotation for this, and accepts only its own configuration class.
 */
public final class AllEventsConfiguration<P extends HasMetadata> extends QuarkusControllerConfiguration<P> {
    /** Reconciles an object again after its retries have run out, as they do in an API outage. */
    private static final Duration MAX_INTERVAL = Duration.ofSeconds(30);

    private final ConfigurationService service;

    /**
     * @param service has the threads on which the controller reconciles
     * @param store null for a cache of whole objects
     */
    public AllEventsConfiguration(
            QuarkusControllerConfiguration<P> own, ConfigurationService service, @Nullable OutlineStore<P> store) {
        super(
                InformerConfiguration.builder(own.getInformerConfig())
                        .withInformerListLimit(Pages.SIZE)
                        .withItemStore(store)
                        .buildForController(),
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
        this.service = service;
    }

    @Override
    public ConfigurationService getConfigurationService() {
        return service;
    }

    @Override
    public boolean triggerReconcilerOnAllEvents() {
        return true;
    }
}

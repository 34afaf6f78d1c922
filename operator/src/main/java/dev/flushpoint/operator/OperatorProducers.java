package dev.flushpoint.operator;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.DiagnosisDetail;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.operator.kube.AllEventsConfiguration;
import dev.flushpoint.operator.kube.CachesOutlines;
import dev.flushpoint.operator.kube.OutlineStore;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.Cloner;
import io.javaoperatorsdk.operator.api.config.ConfigurationService;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfiguration;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.quarkiverse.operatorsdk.runtime.QuarkusConfigurationService;
import jakarta.enterprise.context.ApplicationScoped;
import jakarta.enterprise.inject.Instance;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The beans that come from libraries. */
@Singleton
public final class OperatorProducers {
    /** There can be thousands of each. They get threads of their own, so that no abort queues behind them. */
    private static final Set<Class<?>> NUMEROUS_KINDS = Set.of(
            NodeRun.class, NodeDataplane.class, ServiceDiagnosis.class, NodeInspection.class, DiagnosisDetail.class);

    /** Their reconcilers change only the copy that ReconcileRunner makes, so the framework need not make another. */
    private static final Cloner NO_COPY = new Cloner() {
        @Override
        public <R extends HasMetadata> R clone(R object) {
            return object;
        }
    };

    @Produces
    @Singleton
    DirectApiClient direct(OperatorConfig config, KubernetesSerialization serialization) {
        DirectApiClient direct = new DirectApiClient(
                Config.autoConfigure(null), config.stateDir().resolve("api-servers"), serialization);
        direct.refresh();
        return direct;
    }

    @Produces
    @Singleton
    KubernetesClient client(DirectApiClient direct) {
        return direct.client();
    }

    @Produces
    @Singleton
    LeaderElectionConfiguration leaderElection(OperatorConfig config) {
        // Force the exit: it starts on the leader elector's thread, which the operator's shutdown waits for.
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() -> CompletableFuture.delayedExecutor(5, TimeUnit.SECONDS)
                        .execute(() -> Runtime.getRuntime().halt(1))));
        return LeaderElectionConfigurationBuilder.aLeaderElectionConfiguration(Names.OPERATOR_LEASE)
                .withLeaseNamespace(config.namespace())
                // With build(), a leader that has lost its lease goes on reconciling. This makes it exit.
                .buildForTest(true);
    }

    @Produces
    @ApplicationScoped
    Operator operator(QuarkusConfigurationService service, Instance<Reconciler<? extends HasMetadata>> reconcilers) {
        Operator operator = new Operator(service);
        reconcilers.forEach(reconciler -> register(operator, reconciler, service));
        return operator;
    }

    @SuppressWarnings("unchecked") // A reconciler caches its own kind.
    private static <P extends HasMetadata> void register(
            Operator operator, Reconciler<P> reconciler, QuarkusConfigurationService service) {
        var own = service.getConfigurationFor(reconciler);
        boolean numerous = NUMEROUS_KINDS.contains(own.getResourceClass());
        OutlineStore<P> store =
                reconciler instanceof CachesOutlines<?> outlines ? (OutlineStore<P>) outlines.store() : null;
        operator.register(
                reconciler, new AllEventsConfiguration<>(own, numerous ? withOwnThreads(service) : service, store));
    }

    /** The framework has one thread pool for each ConfigurationService. A copy does not inherit the client. */
    private static ConfigurationService withOwnThreads(ConfigurationService shared) {
        return ConfigurationService.newOverriddenConfigurationService(
                shared,
                copy -> copy.withKubernetesClient(shared.getKubernetesClient()).withResourceCloner(NO_COPY));
    }

    @Produces
    @Singleton
    Clock clock() {
        return Clock.systemUTC();
    }
}

package dev.flushpoint.agent;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.Restorer;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.results.healing.HealingModel;
import io.fabric8.kubernetes.client.KubernetesClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
    private static final JavaClasses AGENT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.flushpoint.agent");

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(AGENT);
    }

    @ParameterizedTest
    @ValueSource(strings = {"flush", "pressure", "outage", "rollout", "churn", "witness"})
    void aKindIsNamedOnlyInItsOwnPackage(String kind) {
        String own = "..experiment.fault." + kind;
        var types = resideInAnyPackage(own, "..api." + kind);
        noClasses()
                .that()
                .resideOutsideOfPackage(own)
                .should()
                .dependOnClassesThat(types)
                .orShould()
                .callMethodWhere(describe(
                        "it returns the kind's type",
                        call -> types.test(call.getTarget().getRawReturnType().getBaseComponentType())))
                .check(AGENT);
    }

    @Test
    void aModeIsNamedOnlyInTheHealingModel() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(HealingModel.class)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..dataplane.iptables", "..dataplane.nftables", "..dataplane.ipvs")
                .orShould()
                .accessFieldWhere(describe(
                        "it is a mode or a backend",
                        access -> belongToAnyOf(ProxyInfo.Mode.class, ProxyInfo.Backend.class)
                                .test(access.getTargetOwner())))
                .check(AGENT);
    }

    @Test
    void onlyTheProbesReadTheSystemsClock() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..agent.probe")
                .should()
                .callMethod(System.class, "nanoTime")
                .check(AGENT);
    }

    @Test
    void foreignCallsAndProcessesAreLeftToTheDataplaneModule() {
        noClasses()
                .should()
                .dependOnClassesThat(resideInAnyPackage("java.lang.foreign..")
                        .or(belongToAnyOf(ProcessBuilder.class, Process.class)))
                .check(AGENT);
    }

    /** The parts that answer the three questions share only what stands beside them. */
    @ParameterizedTest
    @ValueSource(strings = {"experiment", "watch", "inspect"})
    void onlyTheStartUpUsesOneOfTheThreeParts(String part) {
        classes()
                .that()
                .resideInAPackage("..agent." + part + "..")
                .should()
                .onlyHaveDependentClassesThat()
                .resideInAnyPackage("..agent." + part + "..", "..agent.app")
                .check(AGENT);
    }

    @Test
    void theLifecycleTheJournalAndTheWatchsRepairHoldNoApiClient() {
        noClasses()
                .that()
                .resideInAnyPackage("..experiment.run", "..experiment.journal", "..watch.drift", "..watch.repair")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(KubernetesClient.class)
                .check(AGENT);
    }

    /** FlushRestorerTest shows that a restore does not wait for the few requests of a ClusterApi either. */
    @Test
    void whatUndoesAFaultHoldsNoApiClient() {
        noClasses()
                .that()
                .implement(Restorer.class)
                .or()
                .implement(UndoRecord.class)
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(
                        KubernetesClient.class,
                        KubernetesClusterApi.class,
                        InformerServiceCache.class,
                        FaultContext.class)
                .check(AGENT);
    }
}

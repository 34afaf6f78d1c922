package dev.flushpoint.api;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses TYPES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.flushpoint.api");

    /** Both types are fields of a released resource, so neither may change its package or lose the other. */
    @Test
    void theOnlyCycleIsTheOneThatAReleasedTypeFixes() {
        slices().matching("dev.flushpoint.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(ExperimentStatus.class, Moment.class)
                .check(TYPES);
    }

    /** Incident.prediction and ExperimentStatus.timeline are fields of shared types, so their types are exempt. */
    @Test
    void onlyThreeSharedTypesNameAKind() {
        for (var kind : Kinds.EXPERIMENTS) {
            noClasses()
                    .that()
                    .resideOutsideOfPackage(kind.getPackageName())
                    .and()
                    .doNotBelongToAnyOf(Kinds.class, NodeRunSpec.class, NodeRunStatus.class)
                    .should()
                    .dependOnClassesThat(resideInAPackage(kind.getPackageName())
                            .and(not(belongToAnyOf(Prediction.class, Moment.class))))
                    .check(TYPES);
        }
    }
}

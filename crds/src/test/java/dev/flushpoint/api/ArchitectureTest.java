package dev.flushpoint.api;

import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.rollout.Moment;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    /** Both types are fields of a released resource, so neither may change its package or lose the other. */
    @Test
    void theOnlyCycleIsTheOneThatAReleasedTypeFixes() {
        slices().matching("dev.flushpoint.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(ExperimentStatus.class, Moment.class)
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("dev.flushpoint.api"));
    }
}

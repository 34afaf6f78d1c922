<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.flushpoint</groupId>
    <artifactId>flushpoint</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>flushpoint-e2e</artifactId>
  <description>End-to-end tests on the lab</description>

  <properties>
    <!-- These tests need a running lab, so they run only under -Plab. -->
    <skipTests>true</skipTests>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.flushpoint</groupId>
      <artifactId>flushpoint-crds</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.flushpoint</groupId>
      <artifactId>flushpoint-api-client</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.flushpoint</groupId>
      <artifactId>flushpoint-node-agent</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>testcontainers-k3s</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <jvm>${project.basedir}/bin/java</jvm>
          <!-- The default order is the file system's, which differs between machines. -->
          <runOrder>alphabetical</runOrder>
          <!-- The Makefile turns this off for the modules that are built along with this one. -->
          <failIfNoSpecifiedTests>true</failIfNoSpecifiedTests>
          <environmentVariables>
            <TEST_JAVA_HOME>${java.home}</TEST_JAVA_HOME>
          </environmentVariables>
          <systemPropertyVariables>
            <java.util.logging.manager>org.jboss.logmanager.LogManager</java.util.logging.manager>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>lab</id>
      <properties>
        <skipTests>false</skipTests>
      </properties>
    </profile>
  </profiles>
</project>

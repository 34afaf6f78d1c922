<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.flushpoint</groupId>
    <artifactId>flushpoint</artifactId>
    <version>${revision}</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>flushpoint-results</artifactId>
  <description>Each kind of experiment's verdict and wording, for the operator and the plugin</description>

  <dependencies>
    <dependency>
      <groupId>dev.flushpoint</groupId>
      <artifactId>flushpoint-crds</artifactId>
    </dependency>
  </dependencies>
</project>

<?xml version="1.0" encoding="UTF-8"?>
<!-- Keeps the link to the arm on one network interface; see docs/real-robot.md. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>cable</transport_id>
        <type>UDPv4</type>
        <!-- This computer's own address on the cable to the cabinet. -->
        <interfaceWhiteList><address>172.31.1.148</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="arm" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>cable</transport_id></userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>

<?xml version="1.0" encoding="UTF-8"?>
<collection><source>test</source><date/><key/>
<document>
  <id>11</id>
  <passage><infon key="type">title</infon><offset>0</offset><text>Lithium and tremor.</text></passage>
  <passage><infon key="type">abstract</infon><offset>20</offset><text>AIM: Rats got β-carotene, then lithium.</text></passage>
</document>
<document>
  <id>12</id>
  <passage><infon key="type">title</infon><offset>0</offset><text>Sjögren’s syndrome</text></passage>
  <passage><infon key="type">abstract</infon><offset>19</offset><text>Dry eyes were seen in 5 &amp; more.</text></passage>
</document>
</collection>
